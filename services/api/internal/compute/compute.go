// Package compute is the domain of tasks, sandboxes and runs.
//
// Three rules keep the database and the hosts in agreement through any crash:
//
//   - A row is committed before its host is asked to start anything.
//   - A host is told to release something only after the database has ended it.
//   - A start whose outcome is unknown is settled with the same host, or ends `lost`.
//
// The work of a call that has written a row goes on without the caller. What a
// dead replica left undone, the sweeper of any replica finishes. Every ending
// is a statement that acts only the first time, so replicas may race freely.
package compute

import (
	"context"
	"regexp"
	"sync"
	"time"

	"github.com/glovebox-dev/glovebox/internal/database"
	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/services/api/internal/approvals"
	"github.com/glovebox-dev/glovebox/services/api/internal/artifacts"
	"github.com/glovebox-dev/glovebox/services/api/internal/budgets"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/inputs"
	"github.com/glovebox-dev/glovebox/services/api/internal/permits"
	"github.com/glovebox-dev/glovebox/services/api/internal/snapshots"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/templates"
	"github.com/glovebox-dev/glovebox/services/api/internal/volumes"
)

const (
	// startGrace is how long a row may be unknown to its host, because its start may be on the way.
	startGrace = 5 * time.Second
	// restartPatience is how long a caller waits for a host agent or the database to come back.
	restartPatience = 10 * time.Second
	// callTimeout bounds a statement, or a call to a host, that has no reason to wait.
	callTimeout = 10 * time.Second
	// lookAgain paces a caller that waits for a start which another replica is making.
	lookAgain = 50 * time.Millisecond
	// parallel bounds how many sandboxes or runs are settled at once.
	parallel = 8
)

// Endings that the API itself gives to runs and sandboxes.
const (
	endingFinished = "finished"
	endingExpired  = "expired"
	endingKilled   = "killed"
	endingFailed   = "failed"
	endingTimeout  = "timeout"
	endingLost     = "lost"
)

var endingForm = regexp.MustCompile(`^[a-z_]{1,32}$`)

// hostsEnding takes a host's word for how something ended, if it is a word. A newer host may know more of them.
func hostsEnding(said string) string {
	if !endingForm.MatchString(said) {
		return endingLost
	}
	return said
}

// Service is the domain of tasks, sandboxes and runs.
type Service struct {
	// Templates and Volumes must be set before the first call.
	Templates *templates.Service
	Volumes   *volumes.Service

	store     *store.Store
	fleet     *hosts.Fleet
	events    *events.Log
	claims    *idempotency.Records
	permits   *permits.Service
	inputs    *inputs.Service
	artifacts *artifacts.Service
	approvals *approvals.Service
	budgets   *budgets.Watch
	folder    *events.Folder
	snapshots *snapshots.Service

	// life is the context of work that outlives its caller.
	life context.Context
	end  context.CancelFunc
	// atQuota holds the tenants whose last create found their quota used up.
	atQuota sync.Map
	// starters holds a *starter for each waiting execution that this replica follows, by sandbox id.
	starters sync.Map
	// closing holds the expired sandboxes whose /outputs this replica is staging.
	closing sync.Map
	// idling holds the idle or due sandboxes that this replica is pausing, or has just failed to.
	idling sync.Map

	mu         sync.Mutex
	finalizers map[string]*finalizer // by run id
	stopping   bool
	detached   sync.WaitGroup
}

// New returns a Service. Call [Service.Sweep] beside it, and [Service.Stop] at the end.
func New(st *store.Store, fleet *hosts.Fleet, log *events.Log, claims *idempotency.Records, permits *permits.Service, inputs *inputs.Service, artifacts *artifacts.Service, gate *approvals.Service, watch *budgets.Watch, folder *events.Folder, saved *snapshots.Service) *Service {
	s := &Service{
		store: st, fleet: fleet, events: log, claims: claims, permits: permits, inputs: inputs, artifacts: artifacts,
		approvals: gate, budgets: watch, folder: folder, snapshots: saved, finalizers: map[string]*finalizer{},
	}
	s.life, s.end = context.WithCancel(context.Background())
	return s
}

// hostPatience is how long to go on calling a host that does not answer. One that no replica hears is lost before then.
func (s *Service) hostPatience() time.Duration { return s.fleet.Lease() + 30*time.Second }

// detach runs work apart from its caller, and reports false if the service is stopping.
func (s *Service) detach(work func()) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.stopping {
		s.detached.Go(work)
	}
	return !s.stopping
}

// Stop records what has ended by the time ctx does. Runs and sandboxes that go
// on are left to another replica, or to the next start.
func (s *Service) Stop(ctx context.Context) {
	last := newCrew()
	_ = s.sweep(ctx, last) // What it misses, the next sweep finds.
	last.workers.Wait()
	s.mu.Lock()
	s.stopping = true
	s.mu.Unlock()
	defer s.end()
	defer context.AfterFunc(ctx, s.end)()
	s.detached.Wait()
}

func errStopping(id string) error {
	return fault.Unavailable("the API is stopping; %s does not depend on it, so ask for it again", id)
}

// now has the precision of the database, so that a reply and a later read agree.
func now() time.Time { return time.Now().Truncate(time.Microsecond) }

// persist runs a statement that records what a host has done. It outlasts a
// short outage of the database, and a stop does not cut it off.
func (s *Service) persist(statement func(context.Context) error) error {
	defer s.events.Nudge()
	ctx, cancel := context.WithTimeout(context.Background(), restartPatience)
	defer cancel()
	for retry := (hosts.Retry{For: restartPatience}); ; {
		err := statement(ctx)
		if err == nil || database.Bug(err) || ctx.Err() != nil || !retry.Wait(s.life) {
			return err
		}
	}
}
