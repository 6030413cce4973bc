package tools

import (
	"encoding/json"
	"fmt"
	"maps"
	"testing"

	"google.golang.org/protobuf/types/known/durationpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// given is a call's arguments.
type given = map[string]any

// desk is an agent's key in a tenant of its own, with packs that run in sandboxes.
type desk struct {
	t     *testing.T
	stack *stack.Stack
	admin *stack.Tenant
	agent *glovebox.Tools
	// workspace, if set, is added to the arguments of each call. task is the workspace's, or the one that calls name.
	workspace, task string
}

func newDesk(t *testing.T, packs ...string) *desk {
	t.Parallel()
	instance := stack.Shared(t)
	return deskIn(t, instance, instance.NewTenant(t), packs...)
}

func deskIn(t *testing.T, instance *stack.Stack, tenant *stack.Tenant, packs ...string) *desk {
	d := &desk{t: t, stack: instance, admin: tenant, agent: instance.ToolsFor(t, tenant.NewKey(t, "agent").GetKey())}
	for _, name := range packs {
		stack.ApprovePack(t, tenant.Tools, name, nil)
	}
	return d
}

// as returns the desk with a new key.
func (d desk) as(key *v1.CreateKeyRequest) *desk {
	made, err := d.admin.CreateKey(d.t.Context(), key)
	stack.Check(d.t, err)
	d.agent = d.stack.ToolsFor(d.t, made.GetKey())
	return &d
}

// open returns the desk in a new workspace.
func (d desk) open(arguments given) *desk {
	d.t.Helper()
	d.workspace = ""
	opened := d.call("workspace.open", arguments).ok()
	d.workspace, d.task = opened.text("workspace"), opened.TaskId
	return &d
}

func (d *desk) request(pack string, arguments given) *toolsv1.CallPackRequest {
	all := given{}
	if d.workspace != "" {
		all["workspace"] = d.workspace
	}
	maps.Copy(all, arguments)
	encoded, err := json.Marshal(all)
	stack.Check(d.t, err)
	return &toolsv1.CallPackRequest{Name: pack, ArgumentsJson: string(encoded), Task: d.task, Wait: durationpb.New(0)}
}

func (d *desk) call(pack string, arguments given) outcome {
	d.t.Helper()
	result, err := d.agent.Packs.CallPack(d.t.Context(), d.request(pack, arguments))
	stack.Check(d.t, err)
	return outcome{result, d.t, fmt.Sprintf("%s %.200v", pack, arguments)}
}

// sh runs a script that must succeed, and returns what it printed.
func (d *desk) sh(script string) string {
	d.t.Helper()
	return d.call("shell.run", given{"command": "set -e; " + script}).has("exit_code", 0).text("stdout")
}

// label has an admin give the desk's task a labeled input.
func (d *desk) label() {
	_, err := d.admin.Run(d.t.Context(), glovebox.SandboxOptions{
		Isolation: "process", TaskID: d.task, Inputs: []*glovebox.Input{{Name: "secret", Label: "confidential"}},
	}, glovebox.Command{Args: []string{"true"}})
	stack.Check(d.t, err)
}

// sandboxes lists the tenant's that are `live`, or `all`.
func (d *desk) sandboxes(state string) []*v1.Sandbox {
	listed, err := d.admin.Sandboxes.ListSandboxes(d.t.Context(), &v1.ListSandboxesRequest{State: state})
	stack.Check(d.t, err)
	return listed.Items
}

func (d *desk) awaitLive(count int) {
	d.t.Helper()
	stack.Eventually(d.t, func() error {
		if live := d.sandboxes("live"); len(live) != count {
			return fmt.Errorf("%d sandboxes live, want %d", len(live), count)
		}
		return nil
	})
}

// outcome is a call's result, with the means to check it.
type outcome struct {
	*toolsv1.CallResult
	t    *testing.T
	what string
}

func (o outcome) ok() outcome {
	o.t.Helper()
	if o.Error != nil {
		o.t.Fatalf("%s: %s: %s %v", o.what, o.Error.Code, o.Error.Message, o.Error.Problems)
	}
	return o
}

func (o outcome) text(name string) string { return o.Output.GetFields()[name].GetStringValue() }

// has compares pairs of a property and its value, as JSON. Nil stands for none.
func (o outcome) has(pairs ...any) outcome {
	o.t.Helper()
	for i, output := 0, o.ok().Output.AsMap(); i < len(pairs); i += 2 {
		got, _ := json.Marshal(output[pairs[i].(string)])
		if want, _ := json.Marshal(pairs[i+1]); string(got) != string(want) {
			o.t.Errorf("%s: %s is %.500s, want %.500s, in %.1000s", o.what, pairs[i], got, want, o.OutputJson)
		}
	}
	return o
}

func (o outcome) fails(code string, phrases ...string) outcome {
	o.t.Helper()
	if o.Error.GetCode() != code {
		o.t.Fatalf("%s: got %v %.500s, want %s", o.what, o.Error, o.OutputJson, code)
	}
	stack.Contains(o.t, o.Error.Message, phrases...)
	return o
}

func (o outcome) refuses(pointer string) {
	o.t.Helper()
	if problems := o.fails("invalid_arguments").Error.Problems; len(problems) != 1 || problems[0].Pointer != pointer {
		o.t.Errorf("%s: the problems are %v, want one at %s", o.what, problems, pointer)
	}
}

func (d *desk) same(what string, got, want any) {
	d.t.Helper()
	if fmt.Sprint(got) != fmt.Sprint(want) {
		d.t.Errorf("%s: got %.500q, want %.500q", what, fmt.Sprint(got), fmt.Sprint(want))
	}
}

// onePixel is a PNG, in base64.
const onePixel = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAAAAAA6fptVAAAACklEQVR4nGNgAAAAAgABSK+kcQAAAABJRU5ErkJggg=="
