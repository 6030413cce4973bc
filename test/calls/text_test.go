package calls

import (
	"fmt"
	"strings"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/glovebox-dev/glovebox/internal/ids"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// textSetters returns, by path, what puts a value in each text field of a message, at any depth.
func textSetters(message protoreflect.MessageDescriptor) map[string]func(protoreflect.Message, protoreflect.Value) {
	setters := map[string]func(protoreflect.Message, protoreflect.Value){}
	for i := range message.Fields().Len() {
		switch field := message.Fields().Get(i); {
		case field.IsMap():
			setters[string(field.Name())] = func(m protoreflect.Message, v protoreflect.Value) {
				m.Mutable(field).Map().Set(protoreflect.ValueOfString("name").MapKey(), v)
			}
		case field.Kind() == protoreflect.StringKind && field.IsList():
			setters[string(field.Name())] = func(m protoreflect.Message, v protoreflect.Value) { m.Mutable(field).List().Append(v) }
		case field.Kind() == protoreflect.StringKind:
			setters[string(field.Name())] = func(m protoreflect.Message, v protoreflect.Value) { m.Set(field, v) }
		case field.Message() != nil:
			for path, set := range textSetters(field.Message()) {
				setters[string(field.Name())+"."+path] = func(m protoreflect.Message, v protoreflect.Value) {
					if field.IsList() {
						set(m.Mutable(field).List().AppendMutable().Message(), v)
					} else {
						set(m.Mutable(field).Message(), v)
					}
				}
			}
		}
	}
	return setters
}

// withBadText sends a request once for each bad value in each of its text fields. That may be taken or refused, but must break nothing.
func withBadText[Request proto.Message](w *world, valid func() Request, send func(Request) error) {
	w.t.Helper()
	for path, set := range textSetters(valid().ProtoReflect().Descriptor()) {
		for _, value := range []string{"a\x00b", strings.Repeat("\x01", 300<<10)} {
			request := valid()
			set(request.ProtoReflect(), protoreflect.ValueOfString(value))
			err := send(request)
			if code, message := connect.CodeOf(err), fmt.Sprint(err); err != nil && code != connect.CodeInvalidArgument && code != connect.CodeNotFound ||
				len(message) > 1000 || strings.ContainsRune(message, 0) {
				w.t.Errorf("%T with %.10q in %s: %.300q", request, value, path, message)
			}
		}
	}
}

func noTextBreaksACall(w *world) {
	t, ctx, admin := w.t, w.t.Context(), w.role("admin")
	w.putRules(permitAll)
	for _, request := range []*v1.BeginCallRequest{reading("{}"), with(sending("POST", shop), func(r *v1.BeginCallRequest) { r.Risks = []string{"write"} })} {
		withBadText(w, func() *v1.BeginCallRequest {
			return with(request, func(r *v1.BeginCallRequest) { r.Id, r.IdempotencyKey = ids.Call.New(), ids.Call.New() })
		}, func(r *v1.BeginCallRequest) error { return stack.ErrOf(admin.Calls.BeginCall(ctx, r)) })
	}
	id := admin.begin(sending("GET", shop)).is("go").id
	withBadText(w, func() *v1.KeepCallRequest { return &v1.KeepCallRequest{Id: id} },
		func(r *v1.KeepCallRequest) error { return stack.ErrOf(admin.Calls.KeepCall(ctx, r)) })
	withBadText(w, func() *v1.CheckCallRequestRequest {
		return &v1.CheckCallRequestRequest{Id: id, Request: &v1.CallRequest{Method: "GET", Url: shop}}
	}, func(r *v1.CheckCallRequestRequest) error { return stack.ErrOf(admin.Calls.CheckCallRequest(ctx, r)) })
	withBadText(w, func() *v1.StageCallResultRequest { return &v1.StageCallResultRequest{Id: id, Name: "a"} },
		func(r *v1.StageCallResultRequest) error { return stack.ErrOf(admin.Calls.StageCallResult(ctx, r)) })
	withBadText(w, func() *v1.EndCallRequest {
		return &v1.EndCallRequest{Id: ids.Call.New(), Outcome: "ok", Effect: "none"}
	},
		func(r *v1.EndCallRequest) error { return stack.ErrOf(admin.Calls.EndCall(ctx, r)) })
	withBadText(w, func() *v1.RecordToolChangeRequest { return &v1.RecordToolChangeRequest{Type: "pack.added"} },
		func(r *v1.RecordToolChangeRequest) error { return stack.ErrOf(admin.Calls.RecordToolChange(ctx, r)) })

	// The ledger has taken all that came of them.
	w.logged(1, "pack.added", "name", "a\x00b")
	stack.Equal(t, "events set aside", fmt.Sprint(stack.Must(w.stack.Client.Usage.GetLedgerStatus(ctx, &v1.GetLedgerStatusRequest{}))(t).SetAside), "[]")
}
