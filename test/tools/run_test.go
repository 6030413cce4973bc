package tools

import (
	"encoding/base64"
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const probeManifest = `
name: probe
version: 1.0.0
family: probes
description: Runs the code that a test gives it, and prints the object out.
risk: read
trust: code
input:
  type: object
  properties:
    code: {type: string}
    url: {type: string}
    workspace: {type: string}
    source: {type: string, x-workspace-file: true}
    result: {type: string, x-workspace-output: true}
    count: {type: integer, default: 9007199254740993}
output:
  type: object
  properties:
    denials: {type: array}
    number: {type: integer}
run: {command: [python3, /inputs/pack/main.py]}
`

const probeProgram = `
import json, os, subprocess, sys
arguments, out = json.load(open("/inputs/arguments.json")), {}
def status(*args):
    return subprocess.run(["curl", "-so", "/dev/null", "-w", "%{http_code}", *args], capture_output=True, text=True).stdout
def fail(code):
    print(json.dumps({"error": {"code": code, "message": "it says no"}}))
    sys.exit(1)
exec(arguments["code"])
print(json.dumps(out))
`

// addProbe approves a `run` pack that has more lines in its manifest.
func addProbe(d *desk, more string, terms *glovebox.Terms) {
	d.t.Helper()
	stack.AddPack(d.t, d.admin.Tools, probeManifest+more, "main.py", probeProgram, "data/a.txt", "its own")
	stack.ApprovePack(d.t, d.admin.Tools, "probe", terms)
}

func (d *desk) probe(code string) outcome {
	d.t.Helper()
	return d.call("probe", given{"code": code})
}

func TestARunPackGetsItsFilesAndArgumentsAndGivesMediaAndArtifacts(t *testing.T) {
	d := newDesk(t)
	addProbe(d, "", nil)
	got := d.probe(`
open("/outputs/report.txt", "w").write("12345")
out = {"own": open("/inputs/pack/data/a.txt").read(), "number": arguments["count"], "denials": ["made up"],
       "_media": [{"name": "a.png", "media_type": "image/png", "data": "`+onePixel+`"}]}`).has("own", "its own", "denials", []any{}, "_media", nil)
	stack.Contains(t, got.OutputJson, `"number":9007199254740993`)
	if len(got.Media) != 1 || base64.StdEncoding.EncodeToString(got.Media[0].Data) != onePixel ||
		len(got.Artifacts) != 1 || got.Artifacts[0].Path != "/outputs/report.txt" || got.Artifacts[0].Size != 5 {
		t.Errorf("got %v and %v", got.Media, got.Artifacts)
	}
}

func TestARunPacksFailuresHaveTheirCodes(t *testing.T) {
	d := newDesk(t)
	addProbe(d, "memory_mib: 64", nil)
	d.probe(`fail("not_found")`).fails("not_found", "it says no")
	d.probe(`fail("approval_pending")`).fails("failed", "it says no")
	d.probe(`1/0`).fails("failed", "ZeroDivisionError")
	d.probe(`print("hello")`).fails("invalid_output", "JSON")
	d.probe(`out["number"] = "one"`).fails("invalid_output", "/number")
	d.probe(`for _ in range(200): os.write(1, b"x" * 100000)`).fails("limit", "16 MiB")
	d.same("the sandbox's memory", d.sandboxes("all")[0].MemoryMib, 64)
	if !t.Failed() {
		d.probe(`b"x" * (200 << 20)`).fails("limit", "memory")
	}
	addProbe(d, "timeout: 1s", nil)
	d.probe(`import time; time.sleep(60)`).fails("timeout")
	addProbe(d, "template: missing", nil)
	d.probe(`1`).fails("failed", "missing")
	d.awaitLive(0)
}

func TestWithoutAnOverrideAPackGetsItsManifestsIsolationOrNone(t *testing.T) {
	d := newDesk(t)
	stack.AddPack(t, d.admin.Tools, probeManifest, "main.py", probeProgram)
	d.approveAsWritten("probe", "python.run")
	d.probe("1").fails("failed", "gvisor")
	d.call("python.run", given{"code": "1"}).fails("failed", "gvisor", "glovebox pack approve python.run --isolation")
	d.same("sandboxes", len(d.sandboxes("all")), 0)

	// What it only prefers, it does without.
	stack.AddPack(t, d.admin.Tools, strings.Replace(probeManifest, "trust: code", "trust: api\nprefer: microvm", 1), "main.py", probeProgram)
	d.approveAsWritten("probe")
	d.probe("1").ok()
	made := d.sandboxes("all")[0]
	d.same("its boundary", made.Trust+" "+made.Isolation, "api process")
}

func TestARunPackTakesAndGivesOnlyTheFilesThatItsArgumentsName(t *testing.T) {
	d := newDesk(t, "workspace.open", "shell.run")
	addProbe(d, "", nil)
	w := d.open(nil)
	w.sh("head -c 3000000 /dev/urandom > in; ln -s /etc/passwd away; ln -s /tmp elsewhere")
	const copies = `
out["seen"] = os.listdir("/workspace")
open("/tmp/copy", "wb").write(open("/inputs/files/source", "rb").read())
out["_files"] = [{"from": "/tmp/copy", "argument": "result"}]`
	got := w.call("probe", given{"code": copies, "source": "in", "result": "new/out"}).has("seen", []any{}, "_files", nil)
	d.same("the task", got.TaskId, w.task)
	w.sh("cmp in new/out")

	made := len(d.sandboxes("all"))
	w.call("probe", given{"code": copies, "source": "missing"}).fails("not_found", "missing")
	w.call("probe", given{"code": copies, "source": "away"}).fails("invalid_arguments", "outside")
	w.call("probe", given{"code": copies, "source": "in", "result": "elsewhere/out"}).fails("invalid_arguments", "outside")
	d.same("sandboxes", len(d.sandboxes("all")), made)

	w.call("probe", given{"code": `out["_files"] = [{"from": "/etc/passwd", "argument": "source"}]`, "source": "in"}).fails("invalid_output", "_files")
	w.sh("cmp in new/out; truncate -s 129M large")
	w.call("probe", given{"code": "1", "source": "large"}).fails("limit", "128 MiB")
	d.awaitLive(1)
}
