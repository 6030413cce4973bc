package gate

import (
	"bufio"
	"context"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// lone is a world in a [stack.Lone].
type lone struct {
	*world
	services map[string]*stack.Service
	// gateDatabase is where the test holds the gate's locks, to stop it at a step.
	gateDatabase *pgx.Conn
}

func newLone(t *testing.T) *lone {
	certificate, trust := newCertificate(t)
	o := newOrigin(t, certificate)
	instance := stack.StartLone(t, append(routes("lone", o), trust)...)
	l := &lone{world: newWorld(t, instance.Stack, "lone", o), services: instance.Services}
	var err error
	l.gateDatabase, err = pgx.Connect(t.Context(), instance.Database(t, "gate"))
	check(t, err)
	t.Cleanup(func() { _ = l.gateDatabase.Close(context.Background()) })
	return l
}

// lock takes one of the gate's own locks, until the function that it returns is called.
func (l *lone) lock(name string) (unlock func()) {
	run := func(function string) {
		_, err := l.gateDatabase.Exec(l.t.Context(), "SELECT "+function+"(hashtextextended($1, 0))", name)
		check(l.t, err)
	}
	run("pg_advisory_lock")
	return func() { run("pg_advisory_unlock") }
}

// awaitBlocked waits until the gate is stuck behind the test's lock.
func (l *lone) awaitBlocked() {
	stack.Eventually(l.t, func() error {
		var one int
		return l.gateDatabase.QueryRow(l.t.Context(), "SELECT 1 FROM pg_locks WHERE NOT granted AND pg_backend_pid() = ANY (pg_blocking_pids(pid)) LIMIT 1").Scan(&one)
	})
}

// persistent posts each line of its input until it is told what became of it, asks once more, and prints both answers.
const persistent = `
import http.client, ssl, sys, time
context = ssl.create_default_context()
def post(body):
    while True:
        try:
            connection = http.client.HTTPSConnection("api.shop.example", context=context)
            connection.request("POST", "/charge", body)
            reply = connection.getresponse()
            text = reply.read().decode()
            if reply.status == 200: return text
            if reply.status == 403: return "denied"
            if reply.getheader("Glovebox-Outcome") == "unknown": return "unknown"
        except (OSError, http.client.HTTPException): pass
        time.sleep(0.02)
for line in sys.stdin: print(post(line.strip()), post(line.strip()), flush=True)
`

// The steps of a write at which a service is killed.
const (
	whilePending   = "pending"
	whileApproving = "being approved"
	beforeGrant    = "approved"
	whileSpending  = "being spent"
	beforeSending  = "spent"
	beforeReply    = "arrived"
	withinReply    = "half answered"
	beforeRecord   = "answered"
	atRandom       = "anywhere"
	whileDenying   = "being denied"
)

var steps = []string{whilePending, whileApproving, beforeGrant, whileSpending, beforeSending, beforeReply, withinReply, beforeRecord, atRandom, whileDenying}

// round is one write, and the kill that it meets.
type round struct {
	body, step, victim string
	jitter             time.Duration
	approved           atomic.Bool
	// reached is sent to when the origin stops at the step, until goOn is closed.
	reached, goOn chan struct{}
}

func (r *round) stopAt(steps ...string) {
	if slices.Contains(steps, r.step) {
		r.reached <- struct{}{}
		<-r.goOn
	}
}

func TestKillsBetweenApprovalAndReply(t *testing.T) {
	t.Parallel()
	l := newLone(t)
	var current atomic.Pointer[round]
	l.server.SetKeepAlivesEnabled(false) // Each write then begins with a handshake.
	l.greet.Store(new(func() error { current.Load().stopAt(beforeSending); return nil }))
	l.HandleFunc("/charge", func(w http.ResponseWriter, request *http.Request) {
		r := current.Load()
		if body, _ := io.ReadAll(request.Body); string(body) != r.body || !r.approved.Load() {
			t.Errorf("%s arrived unapproved", body)
		}
		r.stopAt(beforeReply, beforeRecord)
		_, _ = io.WriteString(w, "paid-")
		_ = http.NewResponseController(w).Flush()
		r.stopAt(withinReply)
		_, _ = io.WriteString(w, r.body)
	})
	b := l.box(charging + "limits: {writes: 200}")
	input, toAgent := io.Pipe()
	fromAgent, output := io.Pipe()
	defer toAgent.Close()
	defer fromAgent.Close()
	_, err := b.Start(t.Context(), glovebox.Command{Args: []string{"python3", "-c", persistent}, Stdin: input, Stdout: output, Stderr: output})
	check(t, err)
	answers := bufio.NewReader(fromAgent)

	random, tally, unknown := mathrand.New(mathrand.NewPCG(4, 200)), map[string]int{}, map[string]bool{}
	rounds := stack.Rounds(2*len(steps), 200) // Each victim dies at each step.
	for _, number := range random.Perm(rounds) {
		r := &round{
			body: strconv.Itoa(number), step: steps[number%len(steps)], victim: []string{"gate", "egress"}[number/len(steps)%2],
			jitter: time.Duration(random.Int64N(int64(20 * time.Millisecond))), reached: make(chan struct{}, 100), goOn: make(chan struct{}),
		}
		current.Store(r)
		_, _ = fmt.Fprintln(toAgent, r.body)
		id := l.play(r)
		stuck := time.AfterFunc(stack.Patience, func() { _ = fromAgent.Close() })
		told, err := answers.ReadString('\n')
		if stuck.Stop(); err != nil {
			t.Fatalf("with %s killed when the write was %s, the agent got no answer: %v", r.victim, r.step, l.approval(id))
		}
		told = strings.ReplaceAll(strings.TrimSpace(told), "paid-"+r.body, "paid")
		arrivals := len(slices.DeleteFunc(l.arrived(), func(a arrival) bool { return a.body != r.body }))
		if result := fmt.Sprint(told, " ", arrivals); slices.Contains(r.expected(), result) {
			tally[result]++
		} else {
			t.Fatalf("with %s killed when the write was %s: answers and arrivals are %q, want one of %q\n%v", r.victim, r.step, result, r.expected(), l.approval(id))
		}
		if strings.HasSuffix(told, "unknown") {
			unknown[id] = true
			l.awaitOutcome(id, "unknown")
		} else if told == "paid paid" {
			l.awaitOutcome(id, "answered")
		}
	}
	t.Log("answers to the write and to its repeat, and arrivals:", tally)
	stack.Equal(t, "approvals", len(l.approvals("")), rounds)

	ctx, cancel := context.WithTimeout(t.Context(), stack.Patience)
	defer cancel()
	for event, err := range l.WatchEvents(ctx, glovebox.EventFilter{After: "0"}) {
		if err != nil {
			t.Fatalf("no event reports %v as unknown: %v", unknown, err)
		} else if event.Type == "write.unknown" {
			if delete(unknown, event.Details["approval"]); len(unknown) == 0 {
				break
			}
		}
	}
}

// expected lists what the agent may be told of the write and of its repeat, with how often the write then arrives.
func (r *round) expected() []string {
	switch {
	case r.step == whileDenying:
		return []string{"denied denied 0"}
	case r.victim == "gate", r.step == whilePending, r.step == beforeGrant:
		return []string{"paid paid 1"}
	case r.step == whileSpending:
		return []string{"paid paid 1", "unknown unknown 0"}
	case r.step == beforeSending:
		return []string{"unknown unknown 0"}
	case r.step == beforeReply, r.step == withinReply:
		return []string{"unknown unknown 1"}
	}
	return []string{"paid paid 1", "paid unknown 1", "unknown unknown 1", "unknown unknown 0"}
}

// play takes a write to the round's step, kills the victim there, and lets everything go on. It returns the approval's id.
func (l *lone) play(r *round) string {
	a, victim := l.pending(), l.services[r.victim]
	decide := func() (err error) {
		if r.step == whileDenying {
			_, err = l.Approvals.Deny(l.t.Context(), &v1.DenyRequest{Id: a.Id})
		} else {
			r.approved.Store(true)
			_, err = l.Approvals.Approve(l.t.Context(), &v1.ApproveRequest{Id: a.Id})
		}
		return err
	}
	goOn, unlock := sync.OnceFunc(func() { close(r.goOn) }), func() {}
	var deciding sync.WaitGroup
	switch r.step {
	case whilePending:
	case whileApproving, whileDenying:
		deciding.Go(func() { _ = decide() })
		time.Sleep(r.jitter / 2)
	case beforeGrant, whileSpending:
		unlock = l.lock(map[string]string{beforeGrant: a.TaskId, whileSpending: "key " + a.KeyId}[r.step])
		check(l.t, decide())
		l.awaitBlocked()
	case atRandom:
		check(l.t, decide())
		time.Sleep(r.jitter)
	default:
		check(l.t, decide())
		select {
		case <-r.reached:
		case <-time.After(stack.Patience):
			l.t.Fatalf("the write was never %s", r.step)
		}
		if r.step == beforeRecord {
			unlock = l.lock(a.TaskId)
			goOn()
			l.awaitBlocked()
		}
	}
	victim.Kill(l.t)
	unlock()
	goOn()
	victim.Start(l.t)
	deciding.Wait()
	stack.Eventually(l.t, decide)
	return a.Id
}

func TestAGateThatIsDownMeansNo(t *testing.T) {
	t.Parallel()
	l := newLone(t)
	l.putRules(permitAll)
	b, limited := l.box(charging), l.box(charging+"limits: {requests: 1000}")
	l.services["gate"].Kill(t)
	write, counted := b.send(charge), limited.send(shop)
	_, err := l.runner.Runs.CreateRun(t.Context(), &v1.CreateRunRequest{Command: []string{"true"}, Policy: declaring, Isolation: "process"})
	stack.Refused(t, err, connect.CodeUnavailable, "the gate does not answer")
	write().is(503, "was not sent", "the gate does not answer")
	counted().is(503, "was not sent")
	b.curl(shop+"/prices").is(200, "reply 1")

	// A gate that takes a call and never answers it.
	l.services["gate"].Start(t)
	unlock := l.lock(b.Created.TaskId)
	b.curl(charge).is(503, "was not sent", "the gate does not answer")
	unlock()
	stack.Equal(t, "arrivals", len(l.arrived()), 1)
	b.curl(charge).is(200, "reply 2")
}
