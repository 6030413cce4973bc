package sandboxed

import (
	"context"
	"crypto/rand"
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

// runWhole runs a call's command with one request and one reply. That is quicker than a stream, and the host
// drops the output that no reply would hold. If ctx ends, the API kills the run.
func runWhole(ctx context.Context, api *glovebox.Client, request *v1.CreateRunRequest) (*glovebox.Run, error) {
	key := rand.Text()
	for attempt := 1; ; attempt++ {
		keyed, info := connect.NewClientContext(ctx)
		info.RequestHeader().Set("Idempotency-Key", key)
		run, err := api.Runs.CreateRun(keyed, request)
		if connect.CodeOf(err) != connect.CodeUnavailable || attempt == maxAttempts {
			return run, err
		}
		if err := pace.Pause(ctx, attemptPause); err != nil {
			return nil, err
		}
	}
}
