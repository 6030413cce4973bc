package tools

import (
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func (d *desk) runs() []*v1.Run {
	listed, err := d.admin.Runs.ListRuns(d.t.Context(), &v1.ListRunsRequest{})
	stack.Check(d.t, err)
	return listed.Items
}

func TestCodeThatFailsIsACallThatWorked(t *testing.T) {
	d := newDesk(t, "python.run", "node.run", "shell.run")
	d.call("python.run", given{"code": "print(6*7)"}).has("stdout", "42\n", "stderr", "", "exit_code", 0, "ending", "exited")
	runs := d.runs()
	d.same("runs", len(runs), 1)
	d.same("the command", runs[0].Command, []string{"python3", "-c", "print(6*7)"})

	stack.Contains(t, d.call("python.run", given{"code": "1/0"}).has("exit_code", 1).text("stderr"), "ZeroDivisionError")
	d.call("python.run", given{"code": "print(1)\nimport time; time.sleep(60)", "timeout": 0.1}).has("ending", "timeout", "exit_code", 124)
	d.call("python.run", given{"code": `import os; os.write(1, b"a\xff")`}).has("stdout", "a\uFFFD")
	// Code that looks like an option is still code.
	d.call("python.run", given{"code": "-1; print(2)"}).has("stdout", "2\n")
	d.call("node.run", given{"code": "-1; console.log(await Promise.resolve(2))"}).has("stdout", "2\n")
	d.call("node.run", given{"code": "(async () => console.log(await require('path').sep))()"}).has("stdout", "/\n")
	d.call("node.run", given{"code": "const {sep} = require('path'); console.log(await sep)"}).has("stdout", "/\n", "stderr", "")
	d.call("node.run", given{"code": "if (require.main !== module) (async () => console.log(await 3))(); module.exports = 1"}).has("exit_code", 0)
	d.call("node.run", given{"code": "import {sep} from 'path'; console.log(sep)"}).has("stdout", "/\n")
	d.call("shell.run", given{"command": "--version 2>/dev/null; echo $?; exit 3"}).has("stdout", "127\n", "exit_code", 3)
}

func TestCodeTooLongForAnArgumentStillRuns(t *testing.T) {
	d := newDesk(t, "python.run", "node.run", "shell.run", "workspace.open")
	long := strings.Repeat("x", 200_000)
	d.call("node.run", given{"code": `console.log("` + long + `".length)`}).has("stdout", "200000\n")
	d.call("shell.run", given{"command": "a=" + long + "\ncat\necho ${#a}"}).has("stdout", "200000\n")
	w := d.open(nil)
	w.sh("echo 'n = 1' > mine.py")
	w.call("python.run", given{"code": `import mine; print(len("` + long + `") + mine.n)`}).has("stdout", "200001\n")
}

func TestLongOutputAndFilesBecomeArtifactsAndImagesComeBack(t *testing.T) {
	d := newDesk(t, "python.run", "shell.run", "artifact.read")
	long := d.call("python.run", given{"code": `print("start" + 'é\1"' * 20000 + "end")`}).has("truncated", true)
	stack.Contains(t, long.text("stdout"), "starté", "\"end\n", long.Artifacts[0].Id)
	var whole strings.Builder
	for offset, more := 0.0, true; more; {
		piece := d.call("artifact.read", given{"id": long.Artifacts[0].Id, "offset": offset, "max_bytes": 40000}).has("encoding", "text", "size", 80009)
		whole.WriteString(piece.text("content"))
		offset, more = piece.Output.AsMap()["next_offset"].(float64)
	}
	d.same("the pieces", whole.String(), "start"+strings.Repeat("é\x01\"", 20000)+"end\n")

	drawn := d.call("shell.run", given{"command": "cd /outputs; echo " + onePixel + " | base64 -d > a.png; echo no > b.png; printf '\\0a' > c.bin"}).ok()
	if len(drawn.Media) != 1 || len(drawn.Artifacts) != 3 {
		t.Fatalf("got %v and %v", drawn.Media, drawn.Artifacts)
	}
	d.same("the image", drawn.Media[0].MediaType+base64.StdEncoding.EncodeToString(drawn.Media[0].Data), "image/png"+onePixel)
	id := map[string]string{}
	for _, artifact := range drawn.Artifacts {
		id[artifact.Path] = artifact.Id
	}
	d.same("images", len(d.call("artifact.read", given{"id": id["/outputs/a.png"]}).has("encoding", "image").Media), 1)
	binary := id["/outputs/c.bin"]
	d.call("artifact.read", given{"id": binary}).has("encoding", "base64", "content", "AGE=", "next_offset", nil)
	d.call("artifact.read", given{"id": binary, "offset": 3}).refuses("/offset")
	d.as(&v1.CreateKeyRequest{Role: "agent"}).call("artifact.read", given{"id": binary}).fails("not_found")
}

func TestCancelingACallKillsItsRun(t *testing.T) {
	d := newDesk(t, "python.run", "workspace.open")
	addProbe(d, "", nil)
	w := d.open(nil)
	const code = "import time; time.sleep(300)"
	for i, c := range []struct {
		*desk
		pack string
	}{{d, "python.run"}, {w, "python.run"}, {d, "probe"}} {
		newest := func(want string) func() error {
			return func() error {
				if runs := d.runs(); len(runs) != i+1 || runs[0].State+" "+runs[0].Ending != want {
					return fmt.Errorf("the runs are %v", runs)
				}
				return nil
			}
		}
		ctx, cancel := context.WithCancel(t.Context())
		done, request := make(chan error), c.request(c.pack, given{"code": code})
		go func() {
			_, err := c.agent.Packs.CallPack(ctx, request)
			done <- err
		}()
		stack.Eventually(t, newest("running "))
		cancel()
		if err := <-done; !errors.Is(err, context.Canceled) {
			t.Fatal(err)
		}
		stack.Eventually(t, newest("finished killed"))
	}
	d.awaitLive(1)
}

func TestBadArgumentsStartNoSandbox(t *testing.T) {
	d := newDesk(t, "python.run", "workspace.open", "fs.read", "git.clone", "git.push", "git.diff")
	addProbe(d, `target: {argument: url, hosts: ["*.shop.example"]}`, nil)
	const ws, url = "ws_00000000000000000000000000", "https://git.example/app.git"
	for _, c := range []struct {
		pack      string
		arguments given
		pointer   string
	}{
		{"python.run", given{"code": 1}, "/code"},
		{"python.run", given{"code": "\x00"}, "/code"},
		{"python.run", given{"code": "1", "timeout": 601}, "/timeout"},
		{"workspace.open", given{"template": "browser"}, "/template"},
		{"fs.read", given{"workspace": ws, "path": "a/../../etc/passwd"}, "/path"},
		{"fs.read", given{"workspace": ws, "path": "/workspace2/a"}, "/path"},
		{"git.clone", given{"workspace": ws, "url": "ext::sh -c id"}, "/url"},
		{"git.clone", given{"workspace": ws, "url": "https://me:pw@git.example/app.git"}, "/url"},
		{"git.clone", given{"workspace": ws, "url": "https://git.example/*"}, "/url"},
		{"git.clone", given{"workspace": ws, "url": url + "?a=b"}, "/url"},
		{"git.clone", given{"workspace": ws, "url": url, "branch": "--upload-pack=id"}, "/branch"},
		{"git.clone", given{"workspace": ws, "url": url, "repository": "/tmp/a"}, "/repository"},
		{"git.push", given{"workspace": ws, "url": url, "revision": "+HEAD"}, "/revision"},
		{"git.push", given{"workspace": ws, "url": url, "branch": ":main"}, "/branch"},
		{"git.diff", given{"workspace": ws, "from": "--output=a"}, "/from"},
		{"git.diff", given{"workspace": ws, "paths": []string{"a", "../b"}}, "/paths/1"},
		{"probe", given{"code": "1", "url": "https://other.example/"}, "/url"},
		{"probe", given{"code": "1", "source": "a"}, "/workspace"},
		{"probe", given{"code": "1", "workspace": ws, "result": "../a"}, "/result"},
	} {
		d.call(c.pack, c.arguments).refuses(c.pointer)
	}
	d.call("python.run", given{"code": "1", "workspace": ws}).fails("not_found")
	d.same("sandboxes", len(d.sandboxes("all")), 0)
}

func TestALabeledTaskWithholdsOutputAndFiles(t *testing.T) {
	d := newDesk(t, "python.run", "shell.run", "workspace.open", "workspace.close", "fs.read", "artifact.read")
	addProbe(d, "", nil)
	w := d.open(nil)
	w.sh("echo salary > a")
	w.label()
	alone := *w
	alone.workspace = ""
	for _, got := range []outcome{
		alone.call("python.run", given{"code": "print('sal' + 'ary')"}),
		alone.call("probe", given{"code": "out['a'] = 'sal' + 'ary'"}),
		w.call("shell.run", given{"command": "cat a"}),
		w.call("fs.read", given{"path": "a"}),
	} {
		if strings.Contains(got.fails("withheld", "confidential").String(), "salary") || len(got.Artifacts) != 1 {
			t.Fatalf("%s: %v", got.what, got.CallResult)
		}
		d.call("artifact.read", given{"id": got.Artifacts[0].Id}).fails("withheld", "confidential")
		var staged strings.Builder
		_, err := d.admin.ReadArtifact(t.Context(), got.Artifacts[0].Id, &staged)
		stack.Check(t, err)
		stack.Contains(t, staged.String(), "salary")
	}
	w.call("probe", given{"code": "1", "source": "a"}).fails("withheld")
	w.call("workspace.close", nil).has("ending", "closed")
}
