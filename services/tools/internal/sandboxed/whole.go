package sandboxed

import (
	"context"
	"crypto/rand"
	"log/slog"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/pace"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

const (
	// An API that is unavailable is asked again so often, to outlast its restart.
	maxAttempts  = 20
	attemptPause = 250 * time.Millisecond
)

// newRun describes a command in ws, or if that is nil in a new sandbox without inputs.
func newRun(options glovebox.SandboxOptions, ws *workspace, command []string, timeout time.Duration) *v1.CreateRunRequest {
	request := &v1.CreateRunRequest{Command: command, Timeout: durationpb.New(timeout), CallId: options.CallID}
	if ws != nil {
		request.SandboxId = ws.SandboxID
		return request
	}
	request.Trust, request.Isolation, request.Template = options.Trust, options.Isolation, options.Template
	request.MemoryMib, request.Policy = options.MemoryMiB, options.Policy
	return request
}

// runWhole runs a command with one request and one reply. That is quicker than a stream, and the host
// drops the output that no reply would hold. If ctx ends, the run is killed.
func runWhole(ctx context.Context, api *glovebox.Client, request *v1.CreateRunRequest) (*glovebox.Run, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	key := rand.Text()
	for attempt := 1; ; attempt++ {
		run, err := api.Runs.CreateRun(withIdempotencyKey(ctx, key), request)
		if err == nil {
			return run, nil
		}
		again := connect.CodeOf(err) == connect.CodeUnavailable && attempt < maxAttempts
		if again && pace.Pause(ctx, attemptPause) == nil {
			continue
		}
		if ctx.Err() == nil {
			return nil, err
		}
		if err := killByKey(ctx, api, request, key); err != nil {
			slog.Warn("the run of a canceled call could not be killed, and goes on until its timeout", "error", err)
		}
		return nil, ctx.Err()
	}
}

// killByKey learns a run's id by repeating its create as a stream, which names it at once.
func killByKey(ctx context.Context, api *glovebox.Client, request *v1.CreateRunRequest, key string) error {
	ctx, cancel := afterCall(ctx)
	defer cancel()
	stream, err := api.Runs.StreamRun(withIdempotencyKey(ctx, key), &v1.StreamRunRequest{Run: request})
	if err != nil {
		return err
	}
	defer stream.Close()
	defer cancel() // Close would wait for the rest of the stream.
	if stream.Receive() {
		err = api.Signal(ctx, stream.Msg().GetStarted().GetId(), "KILL")
	} else {
		err = stream.Err()
	}
	if connect.CodeOf(err) == connect.CodeFailedPrecondition {
		return nil // It has ended.
	}
	return err
}

func withIdempotencyKey(ctx context.Context, key string) context.Context {
	ctx, info := connect.NewClientContext(ctx)
	info.RequestHeader().Set("Idempotency-Key", key)
	return ctx
}
