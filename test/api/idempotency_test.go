package api

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/dynamicpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestEveryCreateIsIdempotent(t *testing.T) {
	// Each create, with the event that it causes and a field that makes it another request.
	creates := map[protoreflect.Name]struct{ event, field string }{
		"CreateRun": {"run.started", "cwd"}, "CreateSandbox": {"sandbox.created", "template"}, "CreateTask": {"task.created", "name"},
		"CreateKey": {"key.created", "name"}, "CreateTenant": {"", "name"}, "CreateInput": {"input.stored", "name"},
		"CreateWebhook": {"webhook.created", "url"}, "CreateSnapshot": {"snapshot.created", "name"},
		"CreateVolume": {"volume.created", "name"}, "CreatePreview": {"preview.created", "sandbox_id"},
		"CreateKernel": {"run.started", "cwd"}, "RunCell": {"run.started", "code"},
	}
	for _, m := range methods() {
		create, known := creates[m.Name()]
		// A link or a token is shown once and works once, so a repeat makes another.
		if !known && !strings.HasPrefix(string(m.Name()), "Create") || m.Name() == "CreateConsoleLink" || m.Name() == "CreateHostToken" {
			continue
		}
		t.Run(string(m.Name()), func(t *testing.T) {
			if !known {
				t.Fatal("this create is new: add it to creates")
			}
			own, id := objectsOf(newTenant(t)), protoreflect.Name("id")
			if mayCall[m.Name()] == operators {
				own = objectsOf(operator(own.stack))
			}
			if m.Output().Fields().ByName(id) == nil {
				id = "name"
			}
			request, key, earlier := own.validRequest(t, m), rand.Text(), len(own.history(t))
			var turn atomic.Int32
			replies, errs := race(9, func() (*dynamicpb.Message, error) {
				return own.call(t, protocols(m)[int(turn.Add(1))%len(protocols(m))], m, request, "Idempotency-Key", key)
			})
			if len(replies) == 0 {
				t.Fatal(errs)
			}
			for _, reply := range replies {
				stack.Equal(t, "a repeat's object", text(reply, id), text(replies[0], id))
			}
			if m.Name() == "CreateKey" || m.Name() == "CreateWebhook" { // Its secret is shown once, so a repeat can only name it.
				stack.Equal(t, "replies", len(replies), 1)
				for _, err := range errs {
					stack.Refused(t, err, connect.CodeAlreadyExists, text(replies[0], id))
				}
			} else {
				stack.Must(0, errors.Join(errs...))(t)
			}
			stack.Refused(t, stack.ErrOf(own.call(t, "rest", m, request.with(create.field, "other-"+strings.ToLower(key)), "Idempotency-Key", key)),
				connect.CodeAlreadyExists, "Idempotency-Key")
			stack.Refused(t, stack.ErrOf(own.call(t, "rest", m, request, "Idempotency-Key", strings.Repeat("k", 256))),
				connect.CodeInvalidArgument, "Idempotency-Key")
			if create.event == "" {
				return
			}
			made := slices.DeleteFunc(own.history(t)[earlier:], func(event *v1.Event) bool { return event.Type != create.event })
			stack.Equal(t, create.event+" events", len(made), 1)
			for _, other := range []caller{own.newKey(t, "admin"), newTenant(t)} {
				switch reply, err := other.call(t, "rest", m, request, "Idempotency-Key", key); {
				case request["sandbox_id"] != nil && other.tenant != own.tenant:
					stack.Refused(t, err, connect.CodeNotFound)
				case id == "name" && other.tenant == own.tenant:
					stack.Refused(t, err, connect.CodeAlreadyExists, text(replies[0], id))
				case err != nil:
					t.Error(err)
				case proto.Equal(reply, replies[0]), id == "id" && text(reply, id) == text(replies[0], id):
					t.Error("another key got this key's object")
				}
			}
		})
	}
}

func TestARepeatedRunRunsOnceAndGetsTheWholeResult(t *testing.T) {
	admin := newTenant(t)
	sandbox := admin.newSandbox(t)
	const script = "echo ran >> count; until test -e go; do sleep 0.02; done; echo out; exit 7"
	ctx, hangUp := context.WithCancel(glovebox.WithIdempotencyKey(t.Context(), "streamed"))
	defer hangUp()
	first := stack.Must(sandbox.Start(ctx, glovebox.Command{Args: sh(script)}))(t)
	first.Detach()
	repeat := stack.Must(sandbox.Start(ctx, glovebox.Command{Args: sh(script)}))(t)
	stack.Equal(t, "the repeat's run", repeat.ID(), first.ID())
	shell(t, sandbox, "touch go")
	streamed := stack.Must(repeat.Wait())(t)
	stack.Equal(t, "the streamed result", fmt.Sprint(streamed.Stdout, streamed.ExitCode), "out\n7")

	request := fields{"sandbox_id": sandbox.ID, "command": sh(script)}
	call := func() (*dynamicpb.Message, error) {
		return admin.call(t, "rest", methodNamed("CreateRun"), request, "Idempotency-Key", "plain")
	}
	replies, errs := race(8, call)
	stack.Must(0, errors.Join(errs...))(t)
	stack.Equal(t, "executions, one for each key", shell(t, sandbox, "cat count"), "ran\nran\n")
	stack.Must(sandbox.Kill(t.Context()))(t)
	for _, reply := range append(replies, stack.Must(call())(t)) {
		stack.Equal(t, "stdout", text(reply, "stdout"), "out\n")
		if !proto.Equal(reply, replies[0]) {
			t.Errorf("a repeat got %v, and the first %v", reply, replies[0])
		}
	}
}

func TestARepeatedCreateGetsNoLaterVolumeOfItsName(t *testing.T) {
	admin, ctx := newTenant(t), t.Context()
	repeated := glovebox.WithIdempotencyKey(ctx, "first")
	stack.Must(admin.CreateVolume(repeated, "cache", 16))(t)
	stack.Must(0, admin.DeleteVolume(ctx, "cache"))(t)
	stack.Refused(t, stack.ErrOf(admin.CreateVolume(repeated, "cache", 16)), connect.CodeNotFound)
	stack.Must(admin.CreateVolume(ctx, "cache", 32))(t)
	stack.Refused(t, stack.ErrOf(admin.CreateVolume(repeated, "cache", 16)), connect.CodeAlreadyExists, "Idempotency-Key")
}
