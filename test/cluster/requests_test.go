package cluster

import (
	"context"
	"fmt"
	"math"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/audit"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/cluster/history"
)

const (
	// fewTimes bounds the attempts of a request that its client can do without.
	fewTimes = 3
	// breath begins the name of the process that a sandbox keeps, by which the kernel tells whether it lives.
	breath = "breath-of-"
)

// box is an acknowledged sandbox.
type box struct {
	id, host string
	// files have been acknowledged.
	files []string
}

func (b *box) op(kind history.Kind, token string) *history.Op {
	return &history.Op{Kind: kind, Token: token, Sandbox: b.id, Host: b.host}
}

// execute runs a script, in op's sandbox if it had one before the first attempt.
func execute(ctx context.Context, via login, op *history.Op, request *v1.CreateRunRequest, script string) error {
	request.Command, request.Timeout = []string{"bash", "-c", script}, durationpb.New(time.Minute)
	run, err := via.Runs.CreateRun(ctx, request)
	if err != nil {
		return err
	}
	op.Run, op.Sandbox, op.Output = run.Id, run.SandboxId, strings.TrimSpace(run.Stdout)
	if run.Ending != "exited" {
		return verdict{history.Unknown, run.Ending, run.Message, true}
	}
	return nil
}

// run returns the id of an acknowledged run, or nothing.
func (c *client) run(ctx context.Context) string {
	op := &history.Op{Kind: history.Run, Token: c.newToken()}
	if !c.ask(ctx, op, c.tenant.runner, fewTimes, func(ctx context.Context, via login, op *history.Op) error {
		return execute(keyed(ctx, op.Token), via, op, &v1.CreateRunRequest{Isolation: "process", Tag: op.Token}, "echo "+op.Token+" $(date +%s%N)")
	}) {
		return ""
	}
	return op.Run
}

func (c *client) receipt(ctx context.Context, runID, auditKey string) {
	c.ask(ctx, &history.Op{Kind: history.Receipt, Token: runID, Run: runID}, c.tenant.admin, fewTimes, func(ctx context.Context, via login, _ *history.Op) error {
		receipt, err := via.Audit.GetReceipt(ctx, &v1.GetReceiptRequest{RunId: runID})
		if err == nil {
			_, err = audit.VerifyReceipt(receipt, auditKey)
		}
		return err
	})
}

// create never gives a request up, since an attempt that hangs somewhere could still make a sandbox that nobody would kill.
func (c *client) create(ctx context.Context, writeLimit int) *box {
	op := &history.Op{Kind: history.Create, Token: c.newToken(), Number: writeLimit}
	call := func(ctx context.Context, via login, op *history.Op) error {
		sandbox, err := via.Sandboxes.CreateSandbox(keyed(ctx, op.Token), &v1.CreateSandboxRequest{
			Isolation: "process", Ttl: durationpb.New(time.Hour), Metadata: map[string]string{history.TokenName: op.Token},
			Policy: fmt.Sprintf("{egress: {allow: [{host: %s, token_scope: shop}]}, limits: {writes: %d}}", shop, writeLimit),
		})
		op.Sandbox, op.Host = sandbox.GetId(), sandbox.GetHostId()
		return err
	}
	for !c.ask(ctx, op, c.tenant.runner, math.MaxInt, call) {
		if c.pause(ctx, 2*think); ctx.Err() != nil {
			return nil
		}
	}
	made := &box{id: op.Sandbox, host: op.Host}
	if c.oneIn(2) {
		c.ask(ctx, op, c.tenant.runner, 1, call)
	}
	return made
}

func (c *client) command(ctx context.Context, b *box) bool {
	linger := ""
	if c.oneIn(3) {
		linger = "; sleep 0.5" // So that faults find commands under way.
	}
	return c.ask(ctx, b.op(history.Command, c.newToken()), c.tenant.runner, fewTimes, func(ctx context.Context, via login, op *history.Op) error {
		script := fmt.Sprintf("test -e ran || (exec -a %s sleep 1h &>/dev/null &); echo %s | tee -a ran%s", breath+b.id, op.Token, linger)
		return execute(keyed(ctx, op.Token), via, op, &v1.CreateRunRequest{SandboxId: b.id, Tag: op.Token}, script)
	})
}

func (c *client) tally(ctx context.Context, b *box, attempts int) bool {
	return c.ask(ctx, b.op(history.Tally, c.newToken()), c.tenant.runner, attempts, func(ctx context.Context, via login, op *history.Op) error {
		return execute(ctx, via, op, &v1.CreateRunRequest{SandboxId: b.id}, "cat ran")
	})
}

// files writes a new one, and reads any.
func (c *client) files(ctx context.Context, b *box) bool {
	put := b.op(history.Put, c.newToken())
	if !c.ask(ctx, put, c.tenant.runner, fewTimes, func(ctx context.Context, via login, op *history.Op) error {
		_, err := via.Sandbox(b.id).WriteFile(ctx, "/workspace/"+op.Token, strings.NewReader(op.Token), 0)
		return err
	}) {
		return false
	}
	b.files = append(b.files, put.Token)
	return c.ask(ctx, b.op(history.Get, b.files[c.random.IntN(len(b.files))]), c.tenant.runner, fewTimes, func(ctx context.Context, via login, op *history.Op) error {
		var content strings.Builder
		_, err := via.Sandbox(b.id).ReadFile(ctx, "/workspace/"+op.Token, &content)
		op.Output = content.String()
		return err
	})
}

func (c *client) kill(ctx context.Context, b *box) {
	op := b.op(history.Kill, c.newToken())
	for ctx.Err() == nil && !c.ask(ctx, op, c.tenant.runner, math.MaxInt, func(ctx context.Context, via login, _ *history.Op) error {
		_, err := via.Sandboxes.KillSandbox(ctx, &v1.KillSandboxRequest{Id: b.id})
		return err
	}) {
		c.pause(ctx, time.Second)
	}
}

func (c *client) hasEnded(ctx context.Context, b *box) bool {
	ctx, cancel := context.WithTimeout(ctx, c.patience())
	defer cancel()
	sandbox, _ := c.pick(c.tenant.runner).Sandboxes.GetSandbox(ctx, &v1.GetSandboxRequest{Id: b.id})
	return sandbox.GetState() == "ended"
}
