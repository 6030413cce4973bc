package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"time"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
)

// chores are the soak's load. Some use a sandbox that lives throughout, and the rest end theirs.
func (g *instance) chores(ctx context.Context) ([]contender, error) {
	key, keyErr := g.Client.CreateKey(ctx, &gloveboxv1.CreateKeyRequest{Role: "agent"})
	_, packErr := g.Tools.Packs.ApprovePack(ctx, &toolsv1.ApprovePackRequest{Name: "python.run", Terms: &toolsv1.Terms{Isolation: "process"}})
	if err := errors.Join(keyErr, packErr, g.permitWrites(ctx)); err != nil {
		return nil, err
	}
	options := glovebox.SandboxOptions{Isolation: "process", Policy: policyFor("billing", "limits: {writes: 1000000}"), TTL: *soakFor + time.Hour}
	lasting, err := g.Client.CreateSandbox(ctx, options)
	if err != nil {
		return nil, err
	}
	inNew := func(use func(context.Context, *glovebox.Sandbox) error) func(context.Context) error {
		return func(ctx context.Context) error {
			sandbox, err := g.Client.CreateSandbox(ctx, options)
			if err != nil {
				return err
			}
			err = use(ctx, sandbox)
			_, killErr := sandbox.Kill(ctx)
			return errors.Join(err, killErr)
		}
	}
	inLasting := func(use func(context.Context, *glovebox.Sandbox) error) func(context.Context) error {
		return func(ctx context.Context) error { return use(ctx, lasting) }
	}
	return []contender{
		{"a run", g.runTrue},
		{"a tool call", func(ctx context.Context) error { return g.callPython(ctx, key.GetKey()) }},
		{"a stream of output", inLasting(streamOutput)},
		{"a timeout", inLasting(timeOut)},
		{"files", inLasting(copyFile)},
		{"a read, a write and a denial", inLasting(reachOut)},
		{"the same from a new sandbox", inNew(reachOut)},
		{"a pause and a resume", inNew(pauseAndResume)},
		{"a look at the log", func(ctx context.Context) error {
			_, err := g.Client.GetCheckpoint(ctx)
			return err
		}},
	}, nil
}

func streamOutput(ctx context.Context, sandbox *glovebox.Sandbox) error {
	var output byteCount
	_, err := sandbox.Exec(ctx, glovebox.Command{Args: []string{"head", "-c", "256K", "/dev/zero"}, Stdout: &output})
	if err == nil && output.Load() != 256<<10 {
		err = fmt.Errorf("%d bytes came", output.Load())
	}
	return err
}

func timeOut(ctx context.Context, sandbox *glovebox.Sandbox) error {
	run, err := sandbox.Exec(ctx, glovebox.Command{Args: []string{"sleep", "10"}, Timeout: 100 * time.Millisecond})
	if err == nil && run.Ending != "timeout" {
		err = fmt.Errorf("it ended %s", run.Ending)
	}
	return err
}

func copyFile(ctx context.Context, sandbox *glovebox.Sandbox) error {
	path := "/workspace/" + rand.Text()
	_, writeErr := sandbox.WriteFile(ctx, path, bytes.NewReader(make([]byte, 64<<10)), 0o644)
	_, readErr := sandbox.ReadFile(ctx, path, io.Discard)
	return errors.Join(writeErr, readErr, sandbox.Remove(ctx, path))
}

// reachOut makes a request with a secret, one through the gate, and one that the policy denies.
func reachOut(ctx context.Context, sandbox *glovebox.Sandbox) error {
	const curl = "curl -sS -o /dev/null -w '%{http_code} ' "
	const next = " --next -o /dev/null -w '%{http_code} ' "
	url := "https://" + originHost + "/v1/items/" + rand.Text()
	codes, err := shell(ctx, sandbox, curl+url+next+"-d amount=5 "+url+next+"http://unlisted.example/")
	if err == nil && codes != "200 200 403 " {
		err = fmt.Errorf("the replies were %s", codes)
	}
	return err
}

func pauseAndResume(ctx context.Context, sandbox *glovebox.Sandbox) error {
	if _, err := sandbox.Pause(ctx); err != nil {
		return err
	}
	_, err := sandbox.Resume(ctx)
	return err
}
