package sandboxed

import (
	"bytes"
	"context"
	"fmt"
	"log/slog"
	"net/http"
	"path"
	"slices"
	"strings"
	"time"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

const (
	// maxInlineCode is below the longest argument that Linux takes.
	maxInlineCode = 120 << 10
	// shownBytes of each stream are in the output, half from its start and half from its end.
	shownBytes    = 16 << 10
	maxImages     = 8
	maxImageBytes = 4 << 20
)

var (
	imageTypes      = []string{"image/png", "image/jpeg", "image/gif", "image/webp"}
	imageExtensions = []string{".png", ".jpg", ".jpeg", ".gif", ".webp"}
)

// interpreter runs the code that an argument holds.
type interpreter struct {
	argument string
	// commands returns one that has the code in it, where no option could be read,
	// and one that reads all of the code from standard input before it runs any.
	commands func(code string) (inline, piped []string)
}

var (
	python = interpreter{"code", func(code string) (inline, piped []string) {
		return []string{"python3", "-c", code}, []string{"python3", "-"}
	}}
	shell = interpreter{"command", func(code string) (inline, piped []string) {
		return []string{"bash", "-c", "--", code}, []string{"bash", "-c", `eval -- "$(cat)"`}
	}}
	node = interpreter{"code", func(code string) (inline, piped []string) {
		// Node.js tells a module from a script by itself, but misses a top-level await that is inside a call.
		command := []string{"node"}
		if strings.Contains(code, "await ") && !strings.Contains(code, "module.exports") && !strings.Contains(code, "require.main") {
			command = append(command, "--input-type=module")
			if strings.Contains(code, "require") {
				command = append(command, "--import="+lendRequire)
			}
		}
		return slices.Concat(command, []string{"--eval=" + code}), append(command, "-")
	}}
)

// lendRequire gives a module the `require` of a script, since models mix that with a top-level await.
const lendRequire = `data:text/javascript,import {createRequire} from "node:module"; globalThis.require = createRequire(process.cwd() + "/")`

// codeOutput is how a program ended. One that failed is still a call that worked.
type codeOutput struct {
	Stdout    string   `json:"stdout"`
	Stderr    string   `json:"stderr"`
	ExitCode  int32    `json:"exit_code"`
	Ending    string   `json:"ending"`
	Truncated bool     `json:"truncated,omitempty"`
	Message   string   `json:"message,omitempty"`
	Denials   []object `json:"denials,omitempty"`
}

func (i interpreter) prepare(r *Runner, ctx context.Context, c *call.Call) (*call.Plan, error) {
	if strings.ContainsRune(text(c, i.argument), 0) {
		return nil, badArgument(i.argument, "text without a NUL character")
	}
	plan := new(call.Plan)
	var ws *workspace
	if c.Arguments["workspace"] != nil {
		var err error
		if ws, err = r.enter(ctx, c); err != nil {
			return nil, err
		}
		plan.TaskID = ws.TaskID
	}
	plan.Do = func(ctx context.Context) (*call.Result, error) {
		var run *glovebox.Run
		execute := func() (err error) {
			run, err = i.execute(ctx, c, ws)
			return err
		}
		var err error
		if ws == nil {
			err = execute()
		} else {
			err = ws.use(ctx, seconds(c, "timeout"), execute)
		}
		if err != nil {
			return nil, err
		}
		return codeResult(ctx, c, run)
	}
	return plan, nil
}

// execute runs the code in ws, or in a sandbox of its own if that is nil.
func (i interpreter) execute(ctx context.Context, c *call.Call, ws *workspace) (run *glovebox.Run, err error) {
	code, options := text(c, i.argument), sandboxFor(c, "")
	inline, piped := i.commands(code)
	err = withinTenant(seconds(c, "timeout"), func(timeout time.Duration) (err error) {
		command := glovebox.Command{Args: piped, Timeout: timeout, Stdin: strings.NewReader(code), CallID: c.ID}
		switch {
		case len(code) <= maxInlineCode:
			run, err = runWhole(ctx, c.Caller.API, newRun(options, ws, inline, timeout))
		case ws == nil:
			run, err = c.Caller.API.Run(ctx, options, command)
		default:
			run, err = ws.sandbox.Exec(ctx, command)
		}
		return err
	})
	if err != nil {
		return nil, notStarted(c, err)
	}
	return run, nil
}

func codeResult(ctx context.Context, c *call.Call, run *glovebox.Run) (*call.Result, error) {
	if run.GetWithheld() {
		return nil, withheld(run)
	}
	output := &codeOutput{ExitCode: run.GetExitCode(), Ending: run.GetEnding(), Message: run.GetMessage(), Denials: denialsOf(run)}
	result := &call.Result{Output: output, Artifacts: artifactsOf(run), Media: imagesOf(ctx, c, run)}
	show := func(name, stream string, raw []byte) string {
		if len(stream) <= shownBytes {
			return stream
		}
		if output.Truncated = true; raw == nil {
			raw = []byte(stream)
		}
		rest := "they could not be staged"
		if staged, err := c.Caller.API.Calls.StageCallResult(ctx, &v1.StageCallResultRequest{Id: c.ID, Name: name, Content: raw}); err == nil {
			result.Artifacts, rest = append(result.Artifacts, callArtifact(staged)), "artifact.read reads them in "+staged.GetId()
		} else if said := answer(err); said != nil {
			rest += ": " + said.Message()
		}
		if run.GetTruncated() {
			rest += "; only the first 4 MiB of a stream are kept"
		}
		return fmt.Sprintf("%s\n[%d bytes are left out here; %s]\n%s", head(stream, shownBytes/2), len(stream)-shownBytes, rest, tail(stream, shownBytes/2))
	}
	output.Stdout = show("stdout.txt", run.GetStdout(), run.GetStdoutRaw())
	output.Stderr = show("stderr.txt", run.GetStderr(), run.GetStderrRaw())
	return result, nil
}

// imagesOf fetches the images that a run staged. One that does not fit is still among its artifacts.
func imagesOf(ctx context.Context, c *call.Call, run *glovebox.Run) (images []*toolsv1.Media) {
	room, tries := uint64(maxImageBytes), maxImages
	for _, artifact := range run.GetArtifacts() {
		if tries == 0 || artifact.GetSize() > room || !slices.Contains(imageExtensions, strings.ToLower(path.Ext(artifact.GetPath()))) {
			continue
		}
		tries--
		var content bytes.Buffer
		if _, err := c.Caller.API.ReadArtifact(ctx, artifact.GetId(), &content); err != nil {
			slog.Warn("an image could not be fetched for a call", "call", c.ID, "artifact", artifact.GetId(), "error", err)
		} else if image := asImage(artifact, content.Bytes()); image != nil {
			images, room = append(images, image), room-artifact.GetSize()
		}
	}
	return images
}

// asImage goes by the content, since a model's provider may refuse a whole conversation for one mislabeled image.
func asImage(artifact *glovebox.Artifact, content []byte) *toolsv1.Media {
	mediaType := http.DetectContentType(content)
	if !slices.Contains(imageTypes, mediaType) {
		return nil
	}
	return &toolsv1.Media{Name: path.Base(artifact.GetPath()), MediaType: mediaType, Data: content}
}
