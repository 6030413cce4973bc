package sandboxed

import (
	"context"
	"encoding/base64"
	"mime"
	"slices"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/internal/pack"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

const (
	maxMessageBytes = 4 << 10
	maxMedia        = 16
	maxNameBytes    = 255
	// reportTime is kept back from a call's time, so that a run which times out can still say what it was denied.
	reportTime = 2 * time.Second
	// cleanupPatience bounds what is undone after a call, which may have been canceled.
	cleanupPatience = 10 * time.Second
)

// packCodes are those that a program may give.
var packCodes = []call.Code{call.InvalidArguments, call.NotFound, call.Timeout, call.Limit, call.Failed}

// starter starts a command, in a new sandbox or in a live one.
type starter func(context.Context, glovebox.Command) (*glovebox.Process, error)

// reply is what a program answered.
type reply struct {
	run    *glovebox.Run
	output object
	media  []*toolsv1.Media
}

func (r *reply) result() *call.Result {
	return &call.Result{Output: r.output, Media: r.media, Artifacts: artifactsOf(r.run)}
}

// timeLeft is how long a run of this call may take.
func timeLeft(ctx context.Context, c *call.Call) time.Duration {
	left := c.Pack.Timeout
	if deadline, ok := ctx.Deadline(); ok {
		left = min(left, time.Until(deadline))
	}
	return max(left-min(reportTime, left/5), time.Millisecond)
}

// converse runs a program that speaks the protocol of `run` packs. If ctx ends, the run is killed.
// A command that has a Stdout of its own gives no result, and only the reply's run is set.
func converse(ctx context.Context, c *call.Call, start starter, command glovebox.Command) (*reply, error) {
	result, log, quiet := new(resultStream), &logStream{progress: c.Progress}, command.Stdout != nil
	if !quiet {
		command.Stdout = result
	}
	command.Stderr = log
	if c.TaskID != "" { // The API knows a call only once it has begun.
		command.CallID = c.ID
	}
	var process *glovebox.Process
	err := withinTenant(timeLeft(ctx, c), func(timeout time.Duration) (err error) {
		command.Timeout = timeout
		process, err = start(ctx, command)
		return err
	})
	if err != nil {
		return nil, notStarted(c, err)
	}
	run, err := process.Wait()
	switch {
	case err != nil:
		return nil, err
	case run.GetWithheld():
		return nil, withheld(run)
	case quiet && run.GetEnding() == "exited" && run.GetExitCode() == 0:
		return &reply{run: run}, nil
	}
	answered, failure := readReply(run, result.data, log.end())
	if failure != nil {
		return nil, failedIn(run, failure)
	}
	return answered, nil
}

func readReply(run *glovebox.Run, stdout []byte, log string) (*reply, *call.Error) {
	if run.GetEnding() != "exited" {
		return nil, crashed(run, log)
	}
	decoded, err := pack.Decode(stdout)
	output, isObject := decoded.(object)
	if run.GetExitCode() != 0 {
		stated, _ := output["error"].(object)
		code, _ := stated["code"].(string)
		message, _ := stated["message"].(string)
		if run.GetExitCode() != 1 || message == "" {
			return nil, crashed(run, log)
		}
		// A pack must not pass for the gate, as with `approval_pending`.
		if !slices.Contains(packCodes, call.Code(code)) {
			code = string(call.Failed)
		}
		return nil, call.Errorf(call.Code(code), "%s", head(message, maxMessageBytes)).With(call.Done)
	}
	if err != nil {
		return nil, invalidOutput("standard output is not one JSON object: " + head(err.Error(), maxDenialBytes))
	} else if !isObject {
		return nil, invalidOutput("standard output is JSON, but not an object")
	}
	media, failure := takeMedia(output)
	return &reply{run: run, output: output, media: media}, failure
}

func invalidOutput(fault string) *call.Error {
	return call.Errorf(call.InvalidOutput, "the pack's %s", fault).With(call.Done)
}

// take removes a list of the protocol's from an output.
func take(output object, key string) (_ []any, ok bool) {
	value := output[key]
	delete(output, key)
	list, ok := value.([]any)
	return list, ok || value == nil
}

func takeMedia(output object) (media []*toolsv1.Media, _ *call.Error) {
	items, ok := take(output, "_media")
	if !ok || len(items) > maxMedia {
		return nil, invalidOutput("_media is not a list of at most 16 items")
	}
	for _, item := range items {
		fields, _ := item.(object)
		name, _ := fields["name"].(string)
		written, _ := fields["media_type"].(string)
		encoded, _ := fields["data"].(string)
		mediaType, _, typeErr := mime.ParseMediaType(written)
		data, dataErr := base64.StdEncoding.DecodeString(encoded)
		if typeErr != nil || !strings.Contains(mediaType, "/") || dataErr != nil || len(data) == 0 || len(name) > maxNameBytes || len(written) > maxNameBytes {
			return nil, invalidOutput("_media has an item without a short name, a media_type, or data in base64")
		}
		media = append(media, &toolsv1.Media{Name: name, MediaType: mediaType, Data: data})
	}
	return media, nil
}

// afterCall returns a context for undoing what a call made.
func afterCall(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), cleanupPatience)
}
