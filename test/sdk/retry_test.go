package sdk

import (
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// network counts the calls of each method. If lossy, it loses the reply to the first, which the API has acted on.
type network struct {
	lossy bool
	next  http.Transport

	mu    sync.Mutex
	calls map[string]int
}

func (n *network) RoundTrip(request *http.Request) (*http.Response, error) {
	n.mu.Lock()
	method := path.Base(request.URL.Path)
	n.calls[method]++
	lose := n.lossy && n.calls[method] == 1
	n.mu.Unlock()
	reply, err := n.next.RoundTrip(request)
	if err != nil || !lose {
		return reply, err
	}
	_ = reply.Body.Close()
	return nil, io.ErrUnexpectedEOF
}

func (n *network) expect(t *testing.T, method string, want int) {
	t.Helper()
	n.mu.Lock()
	defer n.mu.Unlock()
	if got := n.calls[method]; got != want {
		t.Errorf("%s was called %d times, want %d", method, got, want)
	}
}

// through returns a client of a new tenant whose calls cross n.
func through(t *testing.T, n *network) *glovebox.Client {
	t.Helper()
	s := stack.Shared(t)
	n.calls = map[string]int{}
	client, err := glovebox.New(glovebox.Options{URL: s.URL, Key: s.NewTenant(t).Key, HTTPClient: &http.Client{Transport: n}})
	must(t, err)
	t.Cleanup(n.next.CloseIdleConnections)
	return client
}

func TestALostReplyRepeatsNothing(t *testing.T) {
	n := &network{lossy: true}
	client := through(t, n)
	sandbox := newSandbox(t, client)
	if all := stack.All(t, client.ListSandboxes(t.Context(), glovebox.SandboxFilter{})); len(all) != 1 || all[0].GetId() != sandbox.ID {
		t.Errorf("one create made %v", all)
	}

	command := script("echo start >> log; cat >> log; echo done")
	command.Stdin = strings.NewReader("input\n")
	run, err := sandbox.Exec(t.Context(), command)
	must(t, err)
	background, err := sandbox.Background(t.Context(), script("echo background >> log"), glovebox.BackgroundOptions{})
	must(t, err)
	attached, err := client.Attach(t.Context(), background.GetId(), glovebox.AttachOptions{})
	must(t, err)
	_, err = attached.Wait()
	must(t, err)
	for _, method := range []string{"CreateSandbox", "StreamRun", "CreateRun", "AttachRun"} {
		n.expect(t, method, 2)
	}
	if log := output(t, sandbox, "cat log"); log != "start\ninput\nbackground\n" || run.GetStdout() != "done\n" {
		t.Errorf("the log is %q, and the run %v", log, run)
	}
}

func TestAnUploadStartsAgainAfterADrop(t *testing.T) {
	n := &network{lossy: true}
	sandbox := newSandbox(t, through(t, n))
	local, content := filepath.Join(t.TempDir(), "data"), []byte(strings.Repeat("0123456", 200_000))
	must(t, os.WriteFile(local, content, 0o600))
	_, err := sandbox.UploadFile(t.Context(), local, "data", glovebox.CopyOptions{})
	must(t, err)
	n.expect(t, "WriteFile", 2)
	if got, want := output(t, sandbox, "sha256sum *"), fmt.Sprintf("%x  data\n", sha256.Sum256(content)); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestAKeyWhoseSecretWasLostIsNamed(t *testing.T) {
	client := through(t, &network{lossy: true})
	_, err := client.CreateKey(t.Context(), &gloveboxv1.CreateKeyRequest{Role: "runner"})
	keys := stack.All(t, client.ListKeys(t.Context(), ""))
	if len(keys) != 2 || connect.CodeOf(err) != connect.CodeAlreadyExists || !strings.Contains(err.Error(), keys[0].GetId()) {
		t.Errorf("got %v; the admin's key and one more were expected in %v", err, keys)
	}
}

func TestALostReplyToARunInItsOwnSandbox(t *testing.T) {
	client := through(t, &network{lossy: true})
	run, err := client.Run(t.Context(), process, script("echo out; echo err >&2; exit 3"))
	must(t, err)
	runs := stack.All(t, client.ListRuns(t.Context(), glovebox.RunFilter{}))
	if run.GetStdout() != "out\n" || run.GetStderr() != "err\n" || run.GetExitCode() != 3 || len(runs) != 1 {
		t.Errorf("got %v, of %d runs", run, len(runs))
	}
}

func TestWhatIsUnsafeOrRefusedIsNotRepeated(t *testing.T) {
	n := &network{lossy: true}
	client := through(t, n)
	sandbox := newSandbox(t, client)
	output(t, sandbox, "touch a")
	if _, err := sandbox.Move(t.Context(), "a", "b"); connect.CodeOf(err) != connect.CodeUnavailable {
		t.Errorf("a move whose reply was lost: %v", err)
	}
	n.expect(t, "MoveFile", 1)
	if _, err := client.Sandbox("sbx_none").Info(t.Context()); connect.CodeOf(err) != connect.CodeNotFound {
		t.Errorf("an unknown sandbox: %v", err)
	}
	n.expect(t, "GetSandbox", 2)
}

func TestAChosenKeyLetsAnotherClientRepeatARun(t *testing.T) {
	s := stack.Shared(t)
	tenant := s.NewTenant(t)
	ctx := glovebox.WithIdempotencyKey(t.Context(), "nightly")
	command := script("cat /proc/sys/kernel/random/uuid")
	command.Env = map[string]string{"A": "1", "B": "2", "C": "3"}
	first, err := tenant.Run(ctx, process, command)
	must(t, err)
	second, err := s.ClientFor(t, tenant.Key).Run(ctx, process, command)
	must(t, err)
	if first.GetId() != second.GetId() || first.GetStdout() != second.GetStdout() || first.GetStdout() == "" {
		t.Errorf("first %v, then %v", first, second)
	}
}

func TestTheToolLayersClientPassesAWaitOn(t *testing.T) {
	p := newProxy(t, stack.Shared(t).URL)
	must(t, p.arm(fault{Method: "GetSandbox", Fault: "throttle"}))
	client, err := glovebox.New(glovebox.Options{URL: p.url, Key: "gbx_any", Delegate: "token"})
	must(t, err)
	defer client.Close()
	_, err = client.Sandbox("sbx_any").Info(t.Context())
	stack.Refused(t, err, connect.CodeResourceExhausted, "too many calls")
	must(t, p.expect(map[string]int{"GetSandbox": 1}))
}
