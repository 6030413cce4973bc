package sandbox

import (
	"context"
	"errors"
	"net/http"
	"path/filepath"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1/egressv1connect"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/services/hostagent/egresslink"
	"github.com/glovebox-dev/glovebox/services/hostagent/lease"
)

const outageLength = 10 * time.Minute

// outage is an API that gives one lease of a minute, which lapses after 40 seconds, and is then away until back.
type outage struct {
	back        time.Time
	lost, given bool
}

func (o *outage) RenewLease(_ context.Context, request *hostv1.RenewLeaseRequest) (*hostv1.RenewLeaseResponse, error) {
	if o.given && time.Now().Before(o.back) {
		return nil, errors.New("the API is away")
	} else if o.given && o.lost && request.Fenced == nil {
		return &hostv1.RenewLeaseResponse{Verdict: &hostv1.RenewLeaseResponse_LostAt{LostAt: timestamppb.Now()}}, nil
	}
	o.given = true
	return &hostv1.RenewLeaseResponse{Verdict: &hostv1.RenewLeaseResponse_Lease{Lease: durationpb.New(time.Minute)}}, nil
}

// afterOutage starts a sandbox with a kernel of its own and a minute to live, and calls test once its host has a lease again.
func afterOutage(t *testing.T, lost bool, forRun *hostv1.RunSpec, test func(*testing.T, *Sandbox, *fakeSpool)) {
	synctest.Test(t, func(t *testing.T) {
		rt, spool := threeSecondGuest(t), &fakeSpool{}
		rt.Format = "one"
		table := meteredTable(rt, spool)
		table.Lease = lease.Open(&outage{back: time.Now().Add(outageLength), lost: lost}, "host", filepath.Join(t.TempDir(), "lease"))
		ctx, stop := context.WithCancel(t.Context())
		var loops sync.WaitGroup
		defer loops.Wait()
		defer stop()
		defer table.Close()
		loops.Go(func() { table.Lease.Keep(ctx, func() {}) })
		synctest.Wait()
		loops.Go(func() { table.Lease.Enforce(ctx, table.Freeze, table.Fence) })
		s, err := table.Start(ctx, &hostv1.SandboxSpec{Id: "sandbox", Shape: fleet.DefaultShape("process"), Ttl: durationpb.New(time.Minute)}, forRun)
		if err != nil {
			t.Fatal(err)
		}
		if time.Sleep(outageLength - time.Second); !rt.Frozen.Load() {
			t.Error("the sandbox runs without a lease")
		}
		if err := table.Lease.Await(ctx); err != nil {
			t.Fatal(err)
		}
		if synctest.Wait(); rt.Frozen.Load() {
			t.Error("the sandbox is still frozen")
		}
		test(t, s, spool)
	})
}

func wantEnd(t *testing.T, s *Sandbox, ending string, after time.Duration) {
	t.Helper()
	began := time.Now()
	if <-s.dead; s.Status().Ending != ending || time.Since(began) != after {
		t.Errorf("after %v the sandbox is %v", time.Since(began), s.Status())
	}
}

func TestALapseStopsTheClocksAndTheBill(t *testing.T) {
	afterOutage(t, false, nil, func(t *testing.T, s *Sandbox, spool *fakeSpool) {
		wantEnd(t, s, endExpired, 20*time.Second)
		spool.want(t, "60000/0")
	})
}

func TestAResultOutlastsALapseAndIsPaidFor(t *testing.T) {
	afterOutage(t, false, &hostv1.RunSpec{Id: "run", Timeout: durationpb.New(time.Minute)}, func(t *testing.T, s *Sandbox, spool *fakeSpool) {
		wantEnd(t, s, endFinished, 3*time.Second+lingerAfterRun-40*time.Second)
		spool.want(t, "3000/0")
	})
}

func TestAFencedSandboxHasNoLastReading(t *testing.T) {
	afterOutage(t, true, nil, func(t *testing.T, s *Sandbox, spool *fakeSpool) {
		wantEnd(t, s, endLost, 0)
		if spool.want(t, ""); len(s.table.list()) > 0 {
			t.Error("the host still lists the sandbox")
		}
	})
}

// waited is an egress at which each sandbox has waited for an approval.
type waited struct {
	egressv1connect.UnimplementedEgressServiceHandler
	stretch *egressv1.Stretch
}

func (w waited) GetWait(context.Context, *egressv1.GetWaitRequest) (*egressv1.Wait, error) {
	return &egressv1.Wait{Stretches: []*egressv1.Stretch{w.stretch}}, nil
}

func TestALapseKeepsTheTimeSpentWaitingForAnApproval(t *testing.T) {
	socket := filepath.Join(t.TempDir(), "s")
	listener, err := rpc.Listen("unix:"+socket, nil)
	if err != nil {
		t.Fatal(err)
	}
	now, mux := time.Now(), http.NewServeMux()
	mux.Handle(egressv1connect.NewEgressServiceHandler(waited{stretch: &egressv1.Stretch{From: timestamppb.New(now.Add(-time.Minute)), Until: timestamppb.New(now)}}, rpc.Options()))
	go func() { _ = rpc.Serve(t.Context(), listener, mux) }()

	rt := threeSecondGuest(t)
	table := meteredTable(rt, &fakeSpool{})
	defer table.Close()
	table.Egress, table.NetworkedEnded = egresslink.New(socket), func() {}
	s, err := table.Start(t.Context(), &hostv1.SandboxSpec{Id: "sandbox", Shape: fleet.DefaultShape("process"), Ttl: durationpb.New(time.Hour)}, nil)
	if err != nil {
		t.Fatal(err)
	}
	s.mu.Lock()
	s.Networked = true
	s.mu.Unlock()
	table.Lease = lease.Open(&outage{}, "host", filepath.Join(t.TempDir(), "lease"))
	for table.Freeze(); !rt.Frozen.Load(); {
		time.Sleep(time.Millisecond)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Credit.Total != time.Minute {
		t.Errorf("%v of waiting was counted", s.Credit.Total)
	}
}
