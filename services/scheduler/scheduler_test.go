package scheduler

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/gen/schedulerv1/schedulerv1connect"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/scheduler/placement"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// beat is from a host with 4 GiB.
func beat(id string, slots uint32, claimed ...string) *hostv1.Heartbeat {
	return &hostv1.Heartbeat{Address: "unix:" + id, FreeSlots: slots, MemoryMib: 4096, Claimed: claimed, Host: &gloveboxv1.Host{
		Id: id, Isolations: []string{"process"}, Templates: []*gloveboxv1.Template{{Name: "base"}}, Cpus: 2, CapacityMib: 4096, FreeMib: 1000,
	}}
}

// ask is from the tenant named by id's first letter.
func ask(id string, memory uint32) *placement.Request {
	return &placement.Request{SandboxId: id, Tenant: id[:1], Isolation: "process", Template: "base", MemoryMib: memory, PoolKey: "key"}
}

type service struct {
	schedulerv1connect.SchedulerServiceClient
	conn *nats.Conn
}

// start runs a scheduler on a real NATS server. The hosts speak only when the roll is called.
func start(t *testing.T, config Config, hosts ...*hostv1.Heartbeat) service {
	t.Helper()
	broker := must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true}))
	broker.Start()
	t.Cleanup(broker.Shutdown)
	if !broker.ReadyForConnections(10 * time.Second) {
		t.Fatal("NATS did not start")
	}
	address := "unix:" + t.TempDir() + "/s"
	s := service{
		schedulerv1connect.NewSchedulerServiceClient(rpc.Client(address, nil), rpc.BaseURL, rpc.Options()),
		must(bus.Connect(broker.ClientURL(), "test")),
	}
	t.Cleanup(s.conn.Close)
	must(s.conn.Subscribe(bus.RollCall, func(*nats.Msg) {
		for _, host := range hosts {
			s.publish(t, host)
		}
	}))
	must(s.conn.RTT())

	ready, stopped := make(chan struct{}), make(chan error, 1)
	config.Listener, config.NATSURL, config.Ready = must(rpc.Listen(address, nil)), broker.ClientURL(), func() { close(ready) }
	go func() { stopped <- Run(t.Context(), config) }()
	select {
	case <-ready:
	case err := <-stopped:
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := <-stopped; err != nil {
			t.Error(err)
		}
	})
	return s
}

func (s service) publish(t *testing.T, beat *hostv1.Heartbeat) {
	if err := s.conn.Publish(bus.Heartbeat(beat.Host.Id), must(proto.Marshal(beat))); err != nil {
		t.Error(err)
	}
}

func expectError(t *testing.T, err error, code connect.Code, text string) {
	t.Helper()
	if connect.CodeOf(err) != code || !strings.Contains(err.Error(), text) {
		t.Fatalf("got %v, want %v with %q", err, code, text)
	}
}

func TestPlacesAfterARollCall(t *testing.T) {
	s := start(t, Config{}, beat("h", 9))
	if placed, err := s.Place(t.Context(), ask("a1", 512)); placed.GetHostId() != "h" || placed.GetAddress() != "unix:h" {
		t.Fatalf("got %v, %v", placed, err)
	}
	request := ask("a2", 512)
	request.Isolation = "gvisor"
	_, err := s.Place(t.Context(), request)
	expectError(t, err, connect.CodeFailedPrecondition, "isolation gvisor is not offered by any host; offered: process")
	request.SandboxId = ""
	_, err = s.Place(t.Context(), request)
	expectError(t, err, connect.CodeInvalidArgument, "sandbox_id")
}

func TestAHeartbeatWakesTheQueue(t *testing.T) {
	s := start(t, Config{MaxQueue: 1}, beat("h", 1))
	must(s.Place(t.Context(), ask("a1", 1)))
	results := make(chan error)
	for _, id := range []string{"a2", "a3"} {
		go func() {
			_, err := s.Place(t.Context(), ask(id, 1))
			results <- err
		}()
	}
	expectError(t, <-results, connect.CodeResourceExhausted, "limit of 1 waiting")
	s.publish(t, beat("h", 1, "a1"))
	if err := <-results; err != nil {
		t.Error(err)
	}
}

func TestWaitingEnds(t *testing.T) {
	s := start(t, Config{MaxWait: 200 * time.Millisecond})
	_, err := s.Place(t.Context(), ask("a1", 1))
	expectError(t, err, connect.CodeUnavailable, "no host is running")
	s.publish(t, beat("h", 0))
	must(s.conn.RTT())
	// Until the roll call has had its time, that host may not be the only one.
	for giveUp := time.Now().Add(time.Minute); connect.CodeOf(err) == connect.CodeUnavailable && time.Now().Before(giveUp); {
		s.publish(t, beat("h", 0))
		_, err = s.Place(t.Context(), ask("a2", 1))
	}
	expectError(t, err, connect.CodeResourceExhausted, "(the limit on sandboxes is reached), and the request waited for the limit of 200ms")
}

func TestACallerThatHangsUpLeavesTheQueue(t *testing.T) {
	s := start(t, Config{MaxQueue: 1})
	ctx, hangUp := context.WithCancel(t.Context())
	defer hangUp()
	results := make(chan error, 2)
	for _, id := range []string{"a1", "a2"} {
		go func() {
			_, err := s.Place(ctx, ask(id, 1))
			results <- err
		}()
	}
	expectError(t, <-results, connect.CodeUnavailable, "limit of 1 waiting")
	hangUp()
	if err := <-results; !errors.Is(err, context.Canceled) {
		t.Fatal(err)
	}
	// The server learns of it a moment later. From then on a request is queued, not refused.
	for giveUp := time.Now().Add(10 * time.Second); ; {
		short, cancel := context.WithTimeout(t.Context(), 300*time.Millisecond)
		_, err := s.Place(short, ask("a3", 1))
		cancel()
		if connect.CodeOf(err) == connect.CodeDeadlineExceeded {
			return
		}
		if time.Now().After(giveUp) {
			t.Fatal(err)
		}
	}
}
