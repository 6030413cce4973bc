package compute

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/gen/schedulerv1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const (
	// queuedAfter is how long a placement takes before it is presumed to be waiting for room.
	queuedAfter = 100 * time.Millisecond
	// reviewEvery paces the checks on a placement that waits.
	reviewEvery = time.Second
)

// Needs is what an order asks of a host beyond its shape. The zero value asks for the shape's template by name.
type Needs struct {
	// Fetched says that the host fetches the template, and so need not have one of that name.
	Fetched bool
	// TemplateDigest, if set, is a template that the host must have, under any name.
	TemplateDigest string
	// SnapshotFormat, if set, must be that of the host's runtime.
	SnapshotFormat string
}

func (n Needs) template(shape *hostv1.Shape) string {
	if n.Fetched || n.TemplateDigest != "" {
		return ""
	}
	return shape.Template
}

// place has the scheduler choose a host, and returns the sandbox's row as far as that settles it.
func (s *Service) place(ctx context.Context, p *auth.Principal, o order, plan admit.Plan) (db.Sandbox, error) {
	tenant := p.Tenant.Name
	// A placement holds room on a host for a while, so a tenant that keeps
	// asking past its quota must not get one each time.
	if _, full := s.atQuota.Load(tenant); full {
		if err := s.checkQuota(ctx, tenant); err != nil {
			return db.Sandbox{}, err
		}
	}
	waiting, stopWaiting := context.WithCancelCause(ctx)
	defer stopWaiting(nil)
	defer time.AfterFunc(queuedAfter, func() { stopWaiting(s.untilFutile(waiting, p, o)) }).Stop()

	id, shape := ids.Sandbox.New(), plan.Shape
	if o.approved != nil {
		id = o.approved.SandboxID
	}
	id, poolKey := cmp.Or(o.resumes, id), fleet.PoolKey(shape)
	if o.from != nil {
		o.needs, poolKey = needsOf(o.from), ""
	}
	placed, err := s.fleet.Place(waiting, &schedulerv1.PlaceRequest{
		SandboxId: id, Tenant: tenant, Isolation: shape.Isolation, Dedicated: admit.Dedicated(plan.Trust),
		Template: o.needs.template(shape), TemplateDigest: o.needs.TemplateDigest, SnapshotFormat: o.needs.SnapshotFormat,
		MilliCpus: shape.MilliCpus, MemoryMib: shape.MemoryMib, DiskMib: shape.DiskMib + fleet.VolumeMiB(shape), PoolKey: poolKey,
	})
	if err != nil {
		if waiting.Err() != nil {
			err = context.Cause(waiting)
		} else if o.from != nil {
			return db.Sandbox{}, withSnapshot(err, o.from)
		} else if len(shape.Volumes) > 0 {
			err = withVolumeSizes(err, shape)
		}
		return db.Sandbox{}, s.withAdvice(err, admit.Boundary{Trust: o.GetTrust(), Isolation: o.GetIsolation()}, &p.Tenant, shape.Isolation)
	}
	return db.Sandbox{
		Tenant: tenant, ID: id, HostID: placed.HostId, HostAddress: placed.Address, Emulated: placed.Emulated,
		Trust: plan.Trust, Isolation: shape.Isolation, Template: plan.Template,
		MilliCpus: int32(shape.MilliCpus), MemoryMib: int32(shape.MemoryMib),
		DiskMib: int32(shape.DiskMib), MaxProcesses: int32(shape.MaxProcesses),
	}, nil
}

// withAdvice adds the way on to the refusal of an isolation that no host offers.
func (s *Service) withAdvice(err error, asked admit.Boundary, tenant *db.Tenant, isolation string) error {
	refusal, ok := errors.AsType[*connect.Error](err)
	if !ok || refusal.Code() != connect.CodeFailedPrecondition || !strings.HasPrefix(refusal.Message(), "isolation ") {
		return err
	}
	offered := s.fleet.Isolations()
	if len(offered) == 0 || slices.Contains(offered, isolation) {
		return err
	}
	return fault.Precondition("%s. %s", refusal.Message(), admit.Instead(asked, tenant.Name, tenant.MinIsolation, offered))
}

// untilFutile returns, with the reason, once room would be of no use to an
// order: a repeat has made its object, its task has stopped, or its tenant is
// at its quota. An order that is placed at once learns all that from its insert.
func (s *Service) untilFutile(ctx context.Context, p *auth.Principal, o order) error {
	for {
		_, taskErr := s.taskFor(ctx, p, o)
		for _, err := range []error{s.claims.Unused(ctx, o.claim), taskErr, s.checkQuota(ctx, p.Tenant.Name)} {
			// Any other error is the database's, and no reason to lose a place in the queue.
			if _, certain := errors.AsType[*connect.Error](err); certain {
				return err
			}
		}
		if err := pace.Pause(ctx, reviewEvery); err != nil {
			return err
		}
	}
}
