package hosts

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1/hostv1connect"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// standIn is a host whose sandboxes are only a word of memory each, which its snapshots hold. A test can
// make it fail or stall at a chosen step, as it cannot a real one. test/snapshots moves a real sandbox.
type standIn struct {
	hostv1connect.UnimplementedHostServiceHandler
	hostv1connect.UnimplementedBuiltInServiceHandler
	id string
	// stalled, unless nil, gets each restore, which then hangs until its caller is gone.
	stalled chan struct{}

	mu     sync.Mutex
	cordon *hostv1.Cordon
	// templates are those that it lists, and asked those that it was told to build.
	templates []*v1.Template
	asked     []string
	memory    map[string]string
	turns     map[string]uint64
	// unsavable is a sandbox whose snapshots fail.
	unsavable string
	// lingering, unless nil, gets each start of a run, which then has no answer until its sandbox has left.
	lingering chan struct{}
}

var (
	standInStarted = &hostv1.Started{TemplateDigest: "sha256:base", ExpiresAt: timestamppb.New(time.Now().Add(time.Hour).Truncate(time.Second))}
	standInBase    = &v1.Template{Name: "base", Digest: standInStarted.TemplateDigest}
	withMemory     = []string{"files", "memory"}
)

func addStandIn(t *testing.T, cell *stack.Lone, id string) *standIn {
	h := &standIn{id: id, memory: map[string]string{}, turns: map[string]uint64{}, templates: []*v1.Template{standInBase}}
	address, mux := "unix:"+stack.PublicDir(t)+"/host.sock", http.NewServeMux()
	mux.Handle(hostv1connect.NewHostServiceHandler(h, rpc.Options()))
	mux.Handle(hostv1connect.NewBuiltInServiceHandler(h, rpc.Options()))
	listener, conn := stack.Must(rpc.Listen(address, nil))(t), stack.Must(bus.Connect(cell.NATSURL, id))(t)
	var running sync.WaitGroup
	t.Cleanup(func() {
		running.Wait()
		conn.Close()
	})
	running.Go(func() { _ = rpc.Serve(t.Context(), listener, mux) })
	running.Go(func() {
		for pace.Pause(t.Context(), 50*time.Millisecond) == nil {
			beat := &hostv1.Heartbeat{Address: address, FreeSlots: 100, MemoryMib: 1 << 20, Host: &v1.Host{
				Id: id, Isolations: []string{"gvisor"}, Cpus: 1, CapacityMib: 1 << 20, FreeMib: 1 << 20,
				Runtimes: []*v1.Runtime{{Isolation: "gvisor", Preserves: withMemory, SnapshotFormat: "word"}},
			}}
			h.locked(func() { beat.Cordon, beat.Host.Templates = h.cordon, h.templates })
			encoded, _ := proto.Marshal(beat)
			_ = conn.Publish(bus.Heartbeat(id), encoded)
		}
	})
	stack.Eventually(t, func() error { return stack.ErrOf(cell.FindHost(t, id)) })
	return h
}

func (h *standIn) locked(do func()) {
	h.mu.Lock()
	defer h.mu.Unlock()
	do()
}

// list returns once the API has heard.
func (h *standIn) list(t *testing.T, cell *stack.Lone, templates ...*v1.Template) {
	h.locked(func() { h.templates = templates })
	await(t, fmt.Sprint(templates), func() string { return fmt.Sprint(stack.Must(cell.FindHost(t, h.id))(t).Templates) })
}

func (h *standIn) BuildBuiltIn(_ context.Context, req *hostv1.BuildBuiltInRequest, _ *connect.ServerStream[hostv1.Piece]) error {
	h.locked(func() { h.asked = append(h.asked, req.Name) })
	return nil
}

func (h *standIn) SetCordon(_ context.Context, req *hostv1.SetCordonRequest) (*hostv1.SetCordonResponse, error) {
	h.locked(func() {
		if req.Cordon.Revision > h.cordon.GetRevision() {
			h.cordon = req.Cordon
		}
	})
	return &hostv1.SetCordonResponse{}, nil
}

func refusal(code connect.Code, reason string) error {
	err := connect.NewError(code, errors.New(reason))
	err.Meta().Set(rpc.RefusedKey, "1")
	return err
}

func (h *standIn) recall(sandboxID string) (memory string) {
	h.locked(func() { memory = h.memory[sandboxID] })
	return memory
}

func (h *standIn) admit(spec *hostv1.SandboxSpec, memory string) (*hostv1.Started, error) {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.cordon.GetOn() {
		return nil, refusal(connect.CodeResourceExhausted, "cordoned")
	}
	h.memory[spec.Id], h.turns[spec.Id] = memory, spec.Turn
	return standInStarted, nil
}

func (h *standIn) StartSandbox(_ context.Context, req *hostv1.StartSandboxRequest) (*hostv1.Started, error) {
	return h.admit(req.Sandbox, "born on "+h.id+" as "+req.Sandbox.Id)
}

// StartRun notes each command that it starts in the sandbox's memory. While it lingers, `late` is not started, and any other is.
func (h *standIn) StartRun(ctx context.Context, req *hostv1.StartRunRequest, stream *connect.ServerStream[hostv1.RunFrame]) error {
	id, command := req.GetSandboxId(), req.Run.Command[0]
	var lingering chan struct{}
	h.locked(func() {
		if lingering = h.lingering; lingering == nil || command != "late" {
			h.memory[id] += ", ran " + req.Run.Id
		}
	})
	if lingering == nil {
		return h.AwaitRun(ctx, &hostv1.AwaitRunRequest{SandboxId: id, RunId: req.Run.Id}, stream)
	}
	lingering <- struct{}{}
	for h.recall(id) != "" {
		if err := pace.Pause(ctx, 10*time.Millisecond); err != nil {
			return err
		}
	}
	if command == "late" {
		return refusal(connect.CodeNotFound, "no such sandbox")
	}
	return connect.NewError(connect.CodeUnavailable, errors.New("the answer was lost"))
}

func (h *standIn) AwaitRun(_ context.Context, req *hostv1.AwaitRunRequest, stream *connect.ServerStream[hostv1.RunFrame]) error {
	if !strings.Contains(h.recall(req.SandboxId), req.RunId) {
		return connect.NewError(connect.CodeNotFound, errors.New("no such run"))
	}
	return stream.Send(&hostv1.RunFrame{Started: standInStarted, Result: &hostv1.Result{Ending: "exited"}})
}

func (h *standIn) PauseSandbox(context.Context, *hostv1.PauseSandboxRequest) (*hostv1.PauseSandboxResponse, error) {
	return &hostv1.PauseSandboxResponse{}, nil
}

func (h *standIn) SaveSandbox(_ context.Context, req *hostv1.SaveSandboxRequest, stream *connect.ServerStream[hostv1.SnapshotPiece]) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if req.SandboxId == h.unsavable {
		return connect.NewError(connect.CodeFailedPrecondition, errors.New("the disk is full"))
	}
	return errors.Join(
		stream.Send(&hostv1.SnapshotPiece{Format: "word", Preserves: withMemory, TemplateDigest: standInStarted.TemplateDigest}),
		stream.Send(&hostv1.SnapshotPiece{Data: []byte(h.memory[req.SandboxId])}),
	)
}

func (h *standIn) RestoreSandbox(ctx context.Context, stream *connect.ClientStream[hostv1.RestoreSandboxRequest]) (*hostv1.Started, error) {
	var whole hostv1.RestoreSandboxRequest
	for stream.Receive() {
		data := append(whole.Data, stream.Msg().Data...)
		proto.Merge(&whole, stream.Msg())
		whole.Data = data
	}
	var stalled chan struct{}
	if h.locked(func() { stalled = h.stalled }); stalled != nil {
		stalled <- struct{}{}
		<-ctx.Done()
	}
	if !whole.Done || ctx.Err() != nil {
		return nil, errors.New("the snapshot was cut short")
	}
	return h.admit(whole.Sandbox, string(whole.Data))
}

func (h *standIn) ResumeSandbox(_ context.Context, req *hostv1.ResumeSandboxRequest) (*hostv1.Started, error) {
	if h.recall(req.SandboxId) == "" {
		return nil, connect.NewError(connect.CodeNotFound, errors.New("no such sandbox"))
	}
	return standInStarted, nil
}

func (h *standIn) KillSandbox(_ context.Context, req *hostv1.KillSandboxRequest) (*hostv1.SandboxStatus, error) {
	h.locked(func() { delete(h.memory, req.SandboxId) })
	return &hostv1.SandboxStatus{Ending: "killed"}, nil
}

func (h *standIn) Release(_ context.Context, req *hostv1.ReleaseRequest) (*hostv1.ReleaseResponse, error) {
	h.locked(func() {
		if req.RunId == "" && (req.Turn == nil || h.turns[req.SandboxId] <= *req.Turn) {
			delete(h.memory, req.SandboxId)
		}
	})
	return &hostv1.ReleaseResponse{}, nil
}

func (h *standIn) Inventory(context.Context, *hostv1.InventoryRequest) (*hostv1.InventoryResponse, error) {
	inventory := &hostv1.InventoryResponse{}
	h.locked(func() {
		for id := range h.memory {
			inventory.Sandboxes = append(inventory.Sandboxes, &hostv1.SandboxStatus{Id: id, Started: standInStarted, Turn: h.turns[id]})
		}
	})
	return inventory, nil
}
