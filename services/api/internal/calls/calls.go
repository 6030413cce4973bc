// Package calls is the domain of the tool layer's calls: it gives each a task,
// records it, judges what it would send, and takes a risky one through the gate.
//
// Three rules make a risky call happen at most once through any crash:
//
//   - A call is committed, with its approval, before its grant is spent.
//   - It is told to go ahead only after that is committed too.
//   - Its grant is given back only once it has ended, and either never went ahead or says that nothing happened.
package calls

import (
	"context"
	"slices"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/ids"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/approvals"
	"github.com/glovebox-dev/glovebox/services/api/internal/artifacts"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/budgets"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/permits"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	// lease is how long a call may be without word from the tool layer. It is the gate's for a write too.
	lease = 30 * time.Second
	// firstLease takes its place for a call without an approval, until the first word.
	firstLease = 15 * time.Minute
	// recordTimeout bounds what is recorded even if the caller hangs up.
	recordTimeout = 20 * time.Second
)

// The verdicts of BeginCallResponse.
const (
	goAhead  = "go"
	pending  = "pending"
	running  = "running"
	replay   = "replay"
	denied   = "denied"
	limit    = "limit"
	conflict = "conflict"
	unknown  = "unknown"
	gone     = "gone"
)

// Service is the domain of tool calls. Call [Service.Sweep] and [Service.Purge] beside it.
type Service struct {
	Store     *store.Store
	Keyring   *auth.Keyring
	Events    *events.Log
	Fleet     *hosts.Fleet
	Compute   *compute.Service
	Permits   *permits.Service
	Approvals *approvals.Service
	Artifacts *artifacts.Service
	Budgets   *budgets.Watch
}

// Caller describes a key to the tool layer.
func (s *Service) Caller(p *auth.Principal) *v1.Caller {
	return &v1.Caller{
		Tenant: p.Tenant.Name, KeyId: p.KeyID, Role: p.Role, Owner: p.Owner, Operator: p.Operator, Administers: p.Administers(),
		Isolations: s.Fleet.RealIsolations(), Stopped: p.Stopped(),
	}
}

// own returns a call that was made with the key.
func (s *Service) own(ctx context.Context, p *auth.Principal, id string) (db.Call, error) {
	call, err := store.Find(ctx, s.Store.GetCall, ids.Call.Valid, "call", p.Tenant.Name, id)
	if err == nil && call.KeyID != p.KeyID {
		return db.Call{}, fault.NotFound("call", id)
	}
	return call, err
}

// underWay is own for a call that has gone ahead, and that the tool layer has not ended.
func (s *Service) underWay(ctx context.Context, p *auth.Principal, id string) (db.Call, error) {
	call, err := s.own(ctx, p, id)
	switch {
	case err != nil:
	case call.Outcome != "" && !call.Swept:
		err = fault.Precondition("call %s has ended", id)
	case call.Verdict != goAhead:
		err = fault.Precondition("call %s has not been let go ahead", id)
	}
	return call, err
}

func atGate(call db.Call) approvals.Call {
	return approvals.Call{Tenant: call.Tenant, TaskID: call.TaskID, ID: call.ID}
}

func checkID(id string) error {
	if !ids.Call.Valid(id) {
		return fault.Invalid("id", "%q is not a call's id", id)
	}
	return nil
}

// recording returns a context for what a caller that hangs up must not leave half done.
func recording(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), recordTimeout)
}

func sortedSet(items ...[]string) []string {
	all := slices.DeleteFunc(slices.Concat(items...), func(item string) bool { return item == "" })
	slices.Sort(all)
	return slices.Compact(all)
}
