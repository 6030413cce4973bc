package conformance

import (
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const wordsManifest = `
name: words.count
version: 1.0.0
family: words
description: Counts the words of a text.
risk: read
trust: untrusted
timeout: 2m
input: {type: object, properties: {text: {type: string}}, required: [text]}
output: {type: object, properties: {words: {type: integer}}, required: [words]}
run: {command: [python3, /inputs/pack/main.py]}
`

const wordsProgram = `
import json
print(json.dumps({"words": len(json.load(open("/inputs/arguments.json"))["text"].split())}))
`

func TestAPackRunsUnchanged(t *testing.T) {
	t.Parallel()
	tenant := instance(t).NewTenant(t)
	agent := instance(t).ToolsFor(t, tenant.NewKey(t, "agent").GetKey())
	stack.AddPack(t, tenant.Tools, wordsManifest, "main.py", wordsProgram)
	for _, c := range []struct{ pack, argument, value, want string }{
		{"words.count", "text", "one two three", `{"words":3}`},
		{"python.run", "code", "print(6*7)", `"stdout":"42\n"`},
	} {
		stack.ApprovePack(t, tenant.Tools, c.pack, &glovebox.Terms{Isolation: *isolation})
		result, err := agent.Call(bounded(t), c.pack, map[string]string{c.argument: c.value}, glovebox.CallOptions{})
		check(t, err)
		runs := stack.All(t, tenant.ListRuns(bounded(t), glovebox.RunFilter{TaskID: result.TaskId}))
		if !strings.Contains(result.OutputJson, c.want) || len(runs) == 0 || runs[0].Isolation != *isolation {
			t.Errorf("%s gave %s, with the runs %v", c.pack, result.OutputJson, runs)
		}
	}
}
