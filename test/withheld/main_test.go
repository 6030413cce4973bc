// Package withheld tests each way out of a labelled task, for keys that are cleared and one that is not.
package withheld

import (
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestMain(m *testing.M) { stack.Main(m) }

// marker is the content of the labelled input. No request but that input holds it.
const (
	marker = "marker7f3a"
	label  = "confidential"
)

var secret = []*v1.Input{{Name: "secret", Content: []byte(marker), Label: label}}

func sh(script string) []string { return []string{"sh", "-c", script} }

// reader is a key whose tasks are labelled, with its tenant's admin.
type reader struct {
	*glovebox.Client
	t       *testing.T
	ctx     context.Context
	admin   *stack.Tenant
	secret  string
	cleared bool
}

func newReader(t *testing.T, admin *stack.Tenant, role string, cleared ...string) reader {
	key := stack.Must(admin.CreateKey(t.Context(), &v1.CreateKeyRequest{Role: role, Cleared: cleared}))(t)
	ctx, cancel := context.WithTimeout(t.Context(), stack.Patience)
	t.Cleanup(cancel)
	return reader{Client: stack.Shared(t).ClientFor(t, key.GetKey()), t: t, ctx: ctx, admin: admin, secret: key.GetKey()}
}

// uncleared returns a runner of a new tenant that is cleared for another label only.
func uncleared(t *testing.T) reader {
	return newReader(t, stack.Shared(t).NewTenant(t), "runner", "legal")
}

// eachReader runs a test with a runner that is not cleared, one that is, and an admin.
func eachReader(t *testing.T, test func(*testing.T, reader)) {
	t.Run("uncleared", func(t *testing.T) { test(t, uncleared(t)) })
	for role, cleared := range map[string][]string{"runner": {label}, "admin": nil} {
		t.Run("cleared "+role, func(t *testing.T) {
			r := newReader(t, stack.Shared(t).NewTenant(t), role, cleared...)
			r.cleared = true
			test(t, r)
		})
	}
}

func (r reader) sandbox(inputs ...*v1.Input) *glovebox.Sandbox {
	r.t.Helper()
	return stack.Must(r.CreateSandbox(r.ctx, glovebox.SandboxOptions{Isolation: "process", Inputs: inputs}))(r.t)
}

// exec has the admin run a script that must work.
func (r reader) exec(sandbox *glovebox.Sandbox, script string) string {
	r.t.Helper()
	run := stack.Must(r.admin.Sandbox(sandbox.ID).Exec(r.ctx, glovebox.Command{Args: sh(script)}))(r.t)
	stack.Equal(r.t, script+": "+run.Stderr, run.ExitCode, 0)
	return run.Stdout
}

// labelNow has the admin give a live sandbox the labelled input.
func (r reader) labelNow(sandbox *glovebox.Sandbox) {
	r.t.Helper()
	stack.Must(r.admin.Sandbox(sandbox.ID).AddInputWith(r.ctx, "secret", strings.NewReader(marker), glovebox.InputOptions{Label: label}))(r.t)
}

// way checks that the marker came out of a call exactly if the key is cleared. So each test also shows that its way is one.
func (r reader) way(name, got string) {
	r.t.Helper()
	if strings.Contains(got, marker) != r.cleared {
		r.t.Errorf("%s, cleared %v: %.600q", name, r.cleared, got)
	}
}

// wire is all that a call gave.
func wire(reply proto.Message, err error) string {
	encoded, _ := proto.Marshal(reply)
	return fmt.Sprint(string(encoded), err)
}

// rest reads a stream to its end.
func rest[Message any](stream *connect.ServerStreamForClient[Message], err error) (all string, last *Message, _ error) {
	if err != nil {
		return "", nil, err
	}
	defer stream.Close()
	var text strings.Builder
	for stream.Receive() {
		last = stream.Msg()
		text.WriteString(wire(any(last).(proto.Message), nil))
	}
	return fmt.Sprint(text.String(), stream.Err()), last, stream.Err()
}

func streamed[Message any](stream *connect.ServerStreamForClient[Message], err error) string {
	all, _, _ := rest(stream, err)
	return all
}

var promoteCommand = regexp.MustCompile("`glovebox artifact promote (\\w+)`")

// staged returns the content of each artifact that a text tells the caller to promote, which the key itself cannot read.
func (r reader) staged(text string) (contents []string) {
	r.t.Helper()
	for _, match := range promoteCommand.FindAllStringSubmatch(text, -1) {
		read := &v1.ReadArtifactRequest{Id: match[1]}
		_, _, err := rest(r.Artifacts.ReadArtifact(r.ctx, read))
		stack.Refused(r.t, err, connect.CodePermissionDenied)
		var content []byte
		stream := stack.Must(r.admin.Artifacts.ReadArtifact(r.ctx, read))(r.t)
		for stream.Receive() {
			content = append(content, stream.Msg().Data...)
		}
		stack.Check(r.t, stream.Err())
		contents = append(contents, string(content))
	}
	return contents
}

func (r reader) checkStaged(text string, want ...string) {
	r.t.Helper()
	if got := r.staged(text); !slices.Equal(got, want) {
		r.t.Errorf("%s: the artifacts hold %.100q, want %.100q", text, got, want)
	}
}
