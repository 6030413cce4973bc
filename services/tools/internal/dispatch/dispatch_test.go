package dispatch

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/pack"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

// test/mcp has the real API. These tests are of what it cannot be made to do on cue, and of what takes minutes.

func loadPack(t testing.TB, risk, input, kind string) *pack.Pack {
	t.Helper()
	p, err := pack.Load(pack.Files{pack.ManifestFile: fmt.Appendf(nil,
		`{name: a, version: "1", description: A., family: a, risk: %s, timeout: 5m, input: %s, output: {type: object}, %s}`, risk, input, kind)})
	if err != nil {
		t.Fatal(err)
	}
	return p
}

const (
	program = `trust: code, run: {command: ["true"]}`
	fetch   = `http: {method: GET, url: "https://a.example/"}`
)

// rig is a dispatcher's registry, runner and API. The API lets every call go ahead, and notes what it is asked.
type rig struct {
	gloveboxv1connect.CallServiceClient
	Dispatcher
	pack *pack.Pack
	do   func(context.Context) (*call.Result, error)
	// fail is the API's answer to "begin", "keep" or "end".
	fail          func(asked string) error
	labelledAtEnd bool

	mu    sync.Mutex
	asked []string
}

func newRig(t *testing.T, risk, kind string, do func(context.Context) (*call.Result, error)) *rig {
	r := &rig{pack: loadPack(t, risk, "{type: object}", kind), do: do, fail: func(string) error { return nil }}
	r.Registry, r.Sandboxed, r.Connector = r, r, r
	return r
}

func (r *rig) call(ctx context.Context) *toolsv1.CallResult {
	return r.Call(ctx, &call.Caller{Caller: &v1.Caller{Tenant: "t", KeyId: "k"}, API: &glovebox.Client{Calls: r}}, call.Request{Pack: "a"})
}

func (r *rig) Find(context.Context, *call.Caller, string) (call.Approved, error) {
	return call.Approved{Pack: r.pack, Terms: &toolsv1.Terms{}}, nil
}

func (r *rig) Prepare(context.Context, *call.Call) (*call.Plan, error) {
	if r.pack.Risk == "read" {
		return &call.Plan{Do: r.do}, nil
	}
	return &call.Plan{Do: r.do, Risks: []string{r.pack.Risk}}, nil
}

func (r *rig) note(words ...string) error {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.asked = append(r.asked, strings.Join(words, " "))
	return r.fail(words[0])
}

func (r *rig) BeginCall(context.Context, *v1.BeginCallRequest) (*v1.BeginCallResponse, error) {
	return &v1.BeginCallResponse{Verdict: goAhead, Cleared: true}, r.note("begin")
}

func (r *rig) KeepCall(context.Context, *v1.KeepCallRequest) (*v1.KeepCallResponse, error) {
	return nil, r.note("keep")
}

func (r *rig) EndCall(_ context.Context, end *v1.EndCallRequest) (*v1.EndCallResponse, error) {
	return &v1.EndCallResponse{Cleared: !r.labelledAtEnd}, r.note("end", end.Outcome, end.Effect)
}

func (r *rig) StageCallResult(_ context.Context, file *v1.StageCallResultRequest) (*v1.Artifact, error) {
	return &v1.Artifact{Id: "art_1"}, r.note("stage", string(file.Content))
}

// expect waits for the call's record.
func (r *rig) expect(t *testing.T, result *toolsv1.CallResult, code, asked string) {
	t.Helper()
	r.Wait(t.Context())
	if got := strings.Join(r.asked, ", "); result.GetError().GetCode() != code || got != asked {
		t.Errorf("got %v after: %s\nwant %q after: %s", result, got, code, asked)
	}
}

func succeed(context.Context) (*call.Result, error) {
	return &call.Result{Output: map[string]int{"a": 1}, Status: 200}, nil
}

func hang(ctx context.Context) (*call.Result, error) {
	<-ctx.Done()
	return nil, ctx.Err()
}

func failTimes(asked string, times int, code connect.Code) func(string) error {
	return func(now string) error {
		if now != asked || times == 0 {
			return nil
		}
		times--
		return connect.NewWireError(code, errors.New("not now"))
	}
}

func TestAResultDoesNotWaitForARecordThatIsTriedAgain(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, began := newRig(t, "read", program, succeed), time.Now()
		r.fail = failTimes("end", 2, connect.CodeUnavailable)
		result := r.call(t.Context())
		if took := time.Since(began); took > 0 {
			t.Errorf("it took %v", took)
		}
		r.expect(t, result, "", "begin, end ok done, end ok done, end ok done")
	})
}

func TestNothingIsDoneWithoutTheGate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "write", program, succeed)
		r.fail = failTimes("begin", 1, connect.CodeUnavailable)
		r.expect(t, r.call(t.Context()), "", "begin, begin, end ok done")

		r = newRig(t, "write", program, nil)
		r.fail = failTimes("begin", 1000, connect.CodeUnavailable)
		r.expect(t, r.call(t.Context()), "unavailable", strings.Repeat("begin, ", 11)+"end unavailable none")
	})
}

func TestAGrantIsReturnedIfItsCallerHasGone(t *testing.T) {
	r := newRig(t, "write", program, nil)
	ctx, hangUp := context.WithCancel(t.Context())
	r.fail = func(string) error { hangUp(); return nil }
	r.expect(t, r.call(ctx), "failed", "begin, end failed none")
}

func TestALongCallIsKeptUntilTheAPIStopsIt(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		for risk, code := range map[string]string{"read": "denied", "write": "outcome_unknown"} {
			r := newRig(t, risk, program, hang)
			outage, stop := failTimes("keep", 1, connect.CodeUnavailable), failTimes("keep", 1, connect.CodePermissionDenied)
			r.fail = func(asked string) error {
				if len(r.asked) <= 3 {
					return outage(asked)
				}
				return stop(asked)
			}
			r.expect(t, r.call(t.Context()), code, "begin, keep, keep, keep, end "+code+" unknown")
		}
	})
}

func TestAnUnexplainedFailureOfARiskyCallHasAnUnknownOutcome(t *testing.T) {
	for _, c := range []struct {
		risk         string
		do           func(context.Context) (*call.Result, error)
		code, effect string
	}{
		{"write", func(context.Context) (*call.Result, error) { return nil, errors.New("broken") }, "outcome_unknown", "unknown"},
		{"write", func(context.Context) (*call.Result, error) { panic("bug") }, "outcome_unknown", "unknown"},
		{"read", func(context.Context) (*call.Result, error) { panic("bug") }, "failed", "unknown"},
		{"write", func(context.Context) (*call.Result, error) {
			return nil, call.Errorf(call.Limit, "full").With(call.None)
		}, "limit", "none"},
		{"write", func(context.Context) (*call.Result, error) { return &call.Result{Output: 5}, nil }, "invalid_output", "done"},
	} {
		r := newRig(t, c.risk, program, c.do)
		r.expect(t, r.call(t.Context()), c.code, "begin, end "+c.code+" "+c.effect)
	}
}

func TestAStopThatRunsOutOfTimeStillSettlesARiskyCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r, result := newRig(t, "write", program, hang), make(chan *toolsv1.CallResult, 1)
		go func() { result <- r.call(t.Context()) }()
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		r.Wait(ctx)
		r.expect(t, <-result, "outcome_unknown", "begin, end outcome_unknown unknown")
	})
}

func TestAReplyIsWithheldIfItsTaskWasLabelledMeanwhile(t *testing.T) {
	r := newRig(t, "read", fetch, succeed)
	r.labelledAtEnd = true
	r.expect(t, r.call(t.Context()), "withheld", `begin, end ok done, stage {"a":1}`)

	r = newRig(t, "read", fetch, func(context.Context) (*call.Result, error) {
		return nil, &call.Error{Code: call.NotFound, Message: "Ada has no account", Status: 404, Effect: call.Done}
	})
	r.labelledAtEnd = true
	if result := r.call(t.Context()); result.Error.Code != "withheld" || strings.Contains(result.String(), "Ada") || !strings.Contains(r.asked[2], "Ada") {
		t.Errorf("got %v after %q", result, r.asked)
	}

	r = newRig(t, "read", fetch, succeed)
	r.fail = failTimes("end", 1, connect.CodeUnauthenticated)
	r.expect(t, r.call(t.Context()), "unavailable", "begin, end ok done")
}

func TestResultsThatAreNotReadCountAgainstTheirKey(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := newRig(t, "read", program, func(context.Context) (*call.Result, error) {
			return &call.Result{Output: struct{}{}, Media: []*toolsv1.Media{{Data: make([]byte, maxMediaBytes)}}}, nil
		})
		unread, read := context.WithCancel(t.Context())
		var codes []string
		for range 5 {
			codes = append(codes, r.call(unread).GetError().GetCode())
		}
		read()
		synctest.Wait()
		if got := strings.Join(append(codes, r.call(t.Context()).GetError().GetCode()), ","); got != ",,,,limit," {
			t.Errorf("the calls ended as %q", got)
		}
	})
}
