package permits

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/nats-io/nats-server/v2/server"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1/hostv1connect"
	"github.com/glovebox-dev/glovebox/internal/gen/schedulerv1"
	"github.com/glovebox-dev/glovebox/internal/gen/schedulerv1/schedulerv1connect"
	"github.com/glovebox-dev/glovebox/internal/postgres"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// fleet is a real API before two stand-in hosts, which can do what a real one
// will not on demand: fail a refresh, or report hostile text. Sandboxes go to each in turn.
type fleet struct {
	schedulerv1connect.UnimplementedSchedulerServiceHandler
	*glovebox.Client
	key, peers, dir string

	mu     sync.Mutex
	placed int
	// heard is what has reached the hosts, in order.
	heard []string
	// deaf names a host that fails each refresh.
	deaf string
	// result and live are the attempts that a host reports with a run and for a sandbox.
	result, live []*egressv1.Attempt
}

var hostIDs = []string{"host-a", "host-b"}

func (f *fleet) address(name string) string { return "unix:" + f.dir + "/" + name + ".sock" }

// startFleet serves PermitService on loopback with peerTLS, and on a Unix socket without.
func startFleet(t *testing.T, peerTLS *tls.Config) *fleet {
	f := &fleet{key: api.NewKey(), dir: stack.Must(os.MkdirTemp("", "glovebox-test-"))(t)}
	t.Cleanup(func() { stack.Must(0, os.RemoveAll(f.dir))(t) })
	stack.Must(0, os.Chmod(f.dir, 0o755))(t)
	cluster := stack.Must(postgres.Start(t.Context(), postgres.Config{DataDir: f.dir + "/data", SocketDir: f.dir + "/socket"}))(t)
	t.Cleanup(func() { stack.Must(0, cluster.Stop())(t) })
	broker := stack.Must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: server.RANDOM_PORT, JetStream: true, StoreDir: f.dir + "/nats", NoSigs: true}))(t)
	broker.Start()
	t.Cleanup(broker.Shutdown)
	equal(t, "NATS is ready", broker.ReadyForConnections(stack.Patience), true)

	var running sync.WaitGroup
	t.Cleanup(running.Wait)
	serve := func(name string, mux *http.ServeMux) {
		listener := stack.Must(rpc.Listen(f.address(name), nil))(t)
		running.Go(func() { equal(t, name+"'s end", rpc.Serve(t.Context(), listener, mux), nil) })
	}
	mux := http.NewServeMux()
	mux.Handle(schedulerv1connect.NewSchedulerServiceHandler(f))
	serve("scheduler", mux)
	for _, id := range hostIDs {
		mux := http.NewServeMux()
		mux.Handle(hostv1connect.NewHostServiceHandler(host{fleet: f, id: id}))
		mux.Handle(gloveboxv1connect.NewFileServiceHandler(host{fleet: f, id: id}))
		serve(id, mux)
	}
	nc := stack.Must(bus.Connect(broker.ClientURL(), "test"))(t)
	running.Go(func() {
		defer nc.Close()
		for ; t.Context().Err() == nil; time.Sleep(100 * time.Millisecond) {
			for _, id := range hostIDs {
				beat, _ := proto.Marshal(f.heartbeat(id))
				_ = nc.Publish(bus.Heartbeat(id), beat) // The next one follows.
			}
		}
	})

	if f.peers = f.address("permits"); peerTLS != nil {
		f.peers = "127.0.0.1:0"
	}
	ready, ended := make(chan struct{}), make(chan error, 1)
	config := api.Config{
		Listener: stack.Must(net.Listen("tcp", "127.0.0.1:0"))(t), PeerListener: stack.Must(rpc.Listen(f.peers, peerTLS))(t),
		DatabaseURL: stack.Must(cluster.Database(t.Context(), "glovebox"))(t), NATSURL: broker.ClientURL(), SchedulerAddress: f.address("scheduler"),
		OperatorKey: f.key, SecretKey: api.NewSecretKey(), Ready: func() { close(ready) },
		Staging: api.Bucket{Folder: stack.Must(os.OpenRoot(t.TempDir()))(t)}, Published: api.Bucket{Folder: stack.Must(os.OpenRoot(t.TempDir()))(t)},
		Templates: api.Bucket{Folder: stack.Must(os.OpenRoot(t.TempDir()))(t)},
	}
	if peerTLS != nil {
		f.peers = config.PeerListener.Addr().String()
	}
	running.Go(func() { ended <- api.Run(t.Context(), config) })
	select {
	case <-ready:
	case err := <-ended:
		t.Fatal(err)
	}
	f.Client = stack.Must(glovebox.New(glovebox.Options{URL: "http://" + config.Listener.Addr().String(), Key: f.key, RetryFor: -1}))(t)
	t.Cleanup(f.Close)
	return f
}

func (f *fleet) heartbeat(id string) *hostv1.Heartbeat {
	return &hostv1.Heartbeat{Host: &v1.Host{Id: id}, Address: f.address(id), Presets: []*egressv1.Preset{
		{Name: "pip", Origins: []*egressv1.PresetOrigin{{Host: id + ".mirror.example", Port: 443}}, Env: map[string]string{"INDEX": id}},
		{Name: "npm", Origins: []*egressv1.PresetOrigin{{Host: "npm.mirror.example", Port: 443}}, Env: map[string]string{"REGISTRY": id}},
	}}
}

// locked changes or reads the fleet's state.
func (f *fleet) locked(do func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	do()
}

// drain returns what has reached the hosts since it was last called.
func (f *fleet) drain() (heard string) {
	f.locked(func() { heard, f.heard = strings.Join(f.heard, "; "), nil })
	return heard
}

func (f *fleet) Place(context.Context, *schedulerv1.PlaceRequest) (*schedulerv1.PlaceResponse, error) {
	var id string
	f.locked(func() { id, f.placed = hostIDs[f.placed%len(hostIDs)], f.placed+1 })
	return &schedulerv1.PlaceResponse{HostId: id, Address: f.address(id)}, nil
}

type host struct {
	hostv1connect.UnimplementedHostServiceHandler
	gloveboxv1connect.UnimplementedFileServiceHandler
	fleet *fleet
	id    string
}

func (h host) hear(format string, args ...any) {
	h.fleet.locked(func() { h.fleet.heard = append(h.fleet.heard, fmt.Sprintf(format, args...)) })
}

func (h host) StartSandbox(_ context.Context, req *hostv1.StartSandboxRequest) (*hostv1.Started, error) {
	for _, input := range req.Sandbox.Inputs {
		h.hear("input %s", input.Content)
	}
	return &hostv1.Started{}, nil
}

func (h host) StartRun(_ context.Context, req *hostv1.StartRunRequest, stream *connect.ServerStream[hostv1.RunFrame]) error {
	h.hear("run %v", req.Run.Env)
	result := &hostv1.Result{Ending: "exited"}
	h.fleet.locked(func() { result.Attempts = h.fleet.result })
	return stream.Send(&hostv1.RunFrame{Started: &hostv1.Started{}, Result: result})
}

func (h host) KillSandbox(context.Context, *hostv1.KillSandboxRequest) (*hostv1.SandboxStatus, error) {
	return &hostv1.SandboxStatus{}, nil
}

func (h host) AddInput(_ context.Context, stream *connect.ClientStream[v1.AddInputRequest]) (*v1.FileInfo, error) {
	for stream.Receive() {
		if data := stream.Msg().Data; len(data) > 0 {
			h.hear("input %s", data)
		}
	}
	return &v1.FileInfo{}, stream.Err()
}

func (h host) RefreshEgress(_ context.Context, req *egressv1.RefreshRequest) (_ *egressv1.RefreshResponse, err error) {
	if req.TaskId == "" {
		h.hear("refresh tenant")
	} else {
		h.hear("refresh task")
	}
	h.fleet.locked(func() {
		if h.fleet.deaf == h.id {
			err = connect.NewError(connect.CodeInternal, errors.New("made to fail"))
		}
	})
	return &egressv1.RefreshResponse{}, err
}

func (h host) ListAttempts(context.Context, *egressv1.ListAttemptsRequest) (*egressv1.ListAttemptsResponse, error) {
	list := &egressv1.ListAttemptsResponse{}
	h.fleet.locked(func() { list.Attempts = h.fleet.live })
	return list, nil
}
