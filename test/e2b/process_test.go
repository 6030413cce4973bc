package e2b

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/e2bv1"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// daemon makes the Connect calls of one sandbox, in binary.
type daemon struct {
	caller
	box
}

func (d daemon) Do(r *http.Request) (*http.Response, error) {
	r.Header.Set("E2b-Sandbox-Id", d.ID)
	r.Header.Set("X-Access-Token", d.Access)
	r.Header.Set("Keepalive-Ping-Interval", "1")
	r.Close = true // A test may kill the API.
	return http.DefaultClient.Do(r)
}

func unary[Res, Req any](d daemon, name string, req *Req) (*Res, error) {
	reply, err := connect.NewClient[Req, Res](d, d.PreviewURL+name).CallUnary(d.t.Context(), connect.NewRequest(req))
	if err != nil {
		return nil, err
	}
	return reply.Msg, nil
}

// following is a process's stream, after its first message.
type following struct {
	*connect.ServerStreamForClient[e2bv1.Progress]
	pid    uint32
	hangUp func()
}

func follow[Req any](d daemon, name string, req *Req) following {
	d.t.Helper()
	ctx, cancel := context.WithCancel(d.t.Context())
	d.t.Cleanup(cancel)
	stream, err := connect.NewClient[Req, e2bv1.Progress](d, d.PreviewURL+"/process.Process/"+name).CallServerStream(ctx, connect.NewRequest(req))
	stack.Check(d.t, err)
	if !stream.Receive() || stream.Msg().Event.GetStart() == nil {
		d.t.Fatalf("%s began with %v, %v", name, stream.Msg(), stream.Err())
	}
	return following{stream, stream.Msg().Event.GetStart().Pid, cancel}
}

func (d daemon) start(tag, script string) following {
	d.t.Helper()
	return follow(d, "Start", &e2bv1.Launch{Process: &e2bv1.Program{Cmd: "sh", Args: []string{"-c", script}}, Tag: &tag})
}

func byTag(tag string) *e2bv1.Choice { return &e2bv1.Choice{By: &e2bv1.Choice_Tag{Tag: tag}} }

func (d daemon) feed(tag, text string) error {
	_, err := unary[e2bv1.Nothing](d, "/process.Process/SendInput", &e2bv1.Feed{
		Process: byTag(tag), Input: &e2bv1.Typed{Stream: &e2bv1.Typed_Stdin{Stdin: []byte(text)}},
	})
	return err
}

func (f following) rest() (stdout string, end *e2bv1.Ended, _ error) {
	var text strings.Builder
	for f.Receive() {
		text.Write(f.Msg().Event.GetData().GetStdout())
		end = f.Msg().Event.GetEnd()
	}
	return text.String(), end, f.Err()
}

func (f following) printsAndExits(t *testing.T, want string) {
	t.Helper()
	if got, end, err := f.rest(); got != want || err != nil || !end.GetExited() {
		t.Errorf("got %d bytes %.80q, %v and %v; want %d bytes %.80q", len(got), got, end, err, len(want), want)
	}
}

func TestOutputWaitsOnlyForAReaderThatIsThere(t *testing.T) {
	c, _ := begin(t)
	d := daemon{c, c.create(`{}`)}
	// This is more than the sandbox and every buffer on the way hold.
	const size = 24 << 20
	flood := fmt.Sprintf("read go; head -c %d /dev/zero; ", size)
	slow, left := d.start("slow", flood), d.start("left", flood+"touch done")
	quiet := d.start("quiet", "until test -e done; do sleep 0.2; done")
	left.hangUp()
	stack.Check(t, d.feed("slow", "\n"))
	stack.Check(t, d.feed("left", "\n"))

	if !quiet.Receive() || quiet.Msg().Event.GetKeepalive() == nil {
		t.Errorf("a silent stream went on with %v, %v", quiet.Msg(), quiet.Err())
	}
	quiet.printsAndExits(t, "")
	slow.printsAndExits(t, strings.Repeat("\x00", size))
}

func TestInputStreamsAndSignals(t *testing.T) {
	c, tenant := begin(t)
	d := daemon{c, c.create(`{}`)}
	reader := d.start("reader", "head -c 4")
	stream := func(steps ...*e2bv1.FeedStep) error {
		input := connect.NewClient[e2bv1.FeedStep, e2bv1.Nothing](d, d.PreviewURL+"/process.Process/StreamInput").CallClientStream(t.Context())
		for _, step := range steps {
			_ = input.Send(step) // The reply says why.
		}
		_, err := input.CloseAndReceive()
		return err
	}
	data := &e2bv1.FeedStep{Kind: &e2bv1.FeedStep_Data{Data: &e2bv1.Feed{Input: &e2bv1.Typed{Stream: &e2bv1.Typed_Stdin{Stdin: []byte("ab")}}}}}
	stack.Refused(t, stream(data), connect.CodeInvalidArgument, "start")
	stack.Check(t, stream(&e2bv1.FeedStep{Kind: &e2bv1.FeedStep_Start{Start: &e2bv1.Chosen{Process: byTag("reader")}}},
		data, &e2bv1.FeedStep{Kind: &e2bv1.FeedStep_Keepalive{Keepalive: &e2bv1.Nothing{}}}, data))
	reader.printsAndExits(t, "abab")

	// Neither another sandbox's process nor a run that the adapter did not start can be chosen.
	sleeper, other := d.start("sleeper", "exec sleep 600"), daemon{c, c.create(`{}`)}
	native, err := tenant.Sandbox(d.ID).Background(t.Context(), glovebox.Command{Args: []string{"sleep", "600"}}, glovebox.BackgroundOptions{})
	stack.Check(t, err)
	signal := func(in daemon, pid uint32, signal e2bv1.Signal) error {
		_, err := unary[e2bv1.Nothing](in, "/process.Process/SendSignal", &e2bv1.Interruption{Process: &e2bv1.Choice{By: &e2bv1.Choice_Pid{Pid: pid}}, Signal: signal})
		return err
	}
	stack.Refused(t, signal(other, sleeper.pid, e2bv1.Signal_SIGNAL_SIGKILL), connect.CodeNotFound)
	stack.Refused(t, signal(d, native.Pid, e2bv1.Signal_SIGNAL_SIGKILL), connect.CodeNotFound)
	stack.Refused(t, signal(d, sleeper.pid, 2), connect.CodeInvalidArgument, "signal")
	stack.Check(t, signal(d, sleeper.pid, e2bv1.Signal_SIGNAL_SIGTERM))
	if _, end, err := sleeper.rest(); err != nil || end.GetExitCode() != -1 || end.Exited || end.Status != "signal: terminated" {
		t.Errorf("after SIGTERM: %v, %v", end, err)
	}
	if _, end, err := follow(d, "Start", &e2bv1.Launch{Process: &e2bv1.Program{Cmd: "absent"}}).rest(); err != nil || end.GetExitCode() != 127 {
		t.Errorf("a missing program: %v, %v", end, err)
	}
}

func TestTimeoutSparesAServerAndAKillDoesNot(t *testing.T) {
	c, tenant := begin(t)
	d := daemon{c, c.create(`{}`)}
	// Each parent starts a child that answers through a named pipe, and that prints after the parent has gone.
	const parent = `mkfifo $0; (read go <$0; echo log; touch $0.answered) & echo $! >$0.pid; echo up; wait`
	launch := func(tag string) *e2bv1.Launch {
		return &e2bv1.Launch{Process: &e2bv1.Program{Cmd: "sh", Args: []string{"-c", parent, tag}}, Tag: &tag}
	}
	ctx, cancel := context.WithTimeout(t.Context(), 5*time.Second)
	defer cancel()
	timed, err := connect.NewClient[e2bv1.Launch, e2bv1.Progress](d, d.PreviewURL+"/process.Process/Start").CallServerStream(ctx, connect.NewRequest(launch("timed")))
	stack.Check(t, err)
	_, _, err = following{ServerStreamForClient: timed}.rest()
	stack.Refused(t, err, connect.CodeDeadlineExceeded)
	stack.Eventually(t, func() error {
		if running, err := unary[e2bv1.Running](d, "/process.Process/List", &e2bv1.Nothing{}); err != nil || len(running.Processes) > 0 {
			return errors.Join(fmt.Errorf("the list is %v", running), err)
		}
		return nil
	})
	stack.Contains(t, shell(t, tenant, d.box, "", `timeout 60 sh -c 'echo >timed; until test -e timed.answered; do sleep 0.02; done' && echo answered`), "answered")

	killed := follow(d, "Start", launch("killed"))
	killed.Receive()
	_, err = unary[e2bv1.Nothing](d, "/process.Process/SendSignal", &e2bv1.Interruption{Process: byTag("killed"), Signal: e2bv1.Signal_SIGNAL_SIGKILL})
	stack.Check(t, err)
	stack.Contains(t, shell(t, tenant, d.box, "", `test -s killed.pid && ! grep -qs . /proc/$(cat killed.pid)/cmdline && echo gone`), "gone")

	// A sandbox's own end is told apart from a command's timeout.
	last := d.start("last", "exec sleep 600")
	c.call("POST "+d.path("/timeout"), `{"timeout": 0}`).is(204)
	_, _, err = last.rest()
	stack.Refused(t, err, connect.CodeUnavailable, "reached its end of life")
}

// An API that has restarted remembers nothing, so it is as any other replica.
func TestProcessesAndTokensOutliveTheServices(t *testing.T) {
	t.Parallel()
	s := stack.Start(t)
	c := caller{s, t, newTenant(t, s).Key}
	d := daemon{c, c.create(`{}`)}
	first, second := d.start("first", "echo before; head -c 5"), d.start("second", "echo before; head -c 5")
	watcher, err := unary[e2bv1.Watcher](d, "/filesystem.Filesystem/CreateWatcher", &e2bv1.Watch{})
	stack.Check(t, err)

	s.Kill(t, "hostagent")
	stack.Eventually(t, func() error { return d.feed("first", "after") })
	first.printsAndExits(t, "before\nafter")

	s.Kill(t, "api")
	if stdout, end, err := second.rest(); stdout != "before\n" || end != nil || err == nil {
		t.Errorf("a broken stream gave %q, %v and the error %v", stdout, end, err)
	}
	again := follow(d, "Connect", &e2bv1.Chosen{Process: byTag("second")})
	if again.pid != second.pid {
		t.Errorf("the pid is %d, and was %d", again.pid, second.pid)
	}
	stack.Eventually(t, func() error { return d.feed("second", "after") })
	again.printsAndExits(t, "after")
	_, err = unary[e2bv1.Changes](d, "/filesystem.Filesystem/GetWatcherEvents", watcher)
	stack.Refused(t, err, connect.CodeNotFound, "watch again")
	send(t, http.DefaultClient, "POST", signedURL(c, d.box, "new", "write"), "text", octets...).is(200)
}

func TestALabelWithholdsAllThatTheSandboxChose(t *testing.T) {
	c, tenant := begin(t)
	c = c.as(tenant.NewKey(t, "runner").GetKey())
	d := daemon{c, c.create(`{}`)}
	const marker = "marker51c2"
	early := d.start("early", "until test -e /inputs/secret; do sleep 0.05; done; touch $(cat /inputs/secret); cat /inputs/secret")
	watcher, err := unary[e2bv1.Watcher](d, "/filesystem.Filesystem/CreateWatcher", &e2bv1.Watch{})
	stack.Check(t, err)
	_, err = tenant.Sandbox(d.ID).AddInputWith(t.Context(), "secret", strings.NewReader(marker), glovebox.InputOptions{Label: "confidential"})
	stack.Check(t, err)

	late := d.start("late", "cat /inputs/secret")
	for _, process := range []following{early, late} {
		stdout, _, err := process.rest()
		stack.Refused(t, err, connect.CodePermissionDenied, "labelled confidential", "staged as")
		if stdout != "" || late.pid != 0 {
			t.Errorf("got %q, and the pid %d", stdout, late.pid)
		}
	}
	stack.Eventually(t, func() error {
		changes, err := unary[e2bv1.Changes](d, "/filesystem.Filesystem/GetWatcherEvents", watcher)
		if len(changes.GetEvents()) > 0 {
			t.Fatalf("the watcher gave %v", changes)
		} else if connect.CodeOf(err) != connect.CodePermissionDenied {
			return fmt.Errorf("the watcher is not refused: %w", err)
		}
		return nil
	})
	_, err = unary[e2bv1.Listing](d, "/filesystem.Filesystem/ListDir", &e2bv1.Tree{Depth: 2})
	stack.Refused(t, err, connect.CodePermissionDenied, "labelled confidential")
	d.http("GET /files?path=/inputs/secret", "").is(403, "staged as")
	d.http("GET /envs", "").is(403, "withheld")
	d.http("POST /files?path=more", "text", octets...).is(200, "/home/user/more")
}
