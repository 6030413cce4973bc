package main

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// sdkBench times a command in a live sandbox through each SDK, against a raw HTTP call from the same process.
func sdkBench(ctx context.Context) error {
	root, err := stack.Root()
	if err != nil {
		return err
	}
	tools, err := stack.Program(root, "scripts/tools", "sdk-python")
	if err != nil {
		return err
	}
	// A copy leaves no files of root's in the checkout. Its programs import the package by its own name.
	clone, err := os.MkdirTemp("", "glovebox-bench-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(clone)
	if err := stack.CopyTypeScript(clone, "bench/sdk"); err != nil {
		return err
	}
	if _, err := stack.NPM(clone, "run", "prepare"); err != nil {
		return err
	}
	return withInstance(func(g *instance) error {
		sandbox, err := g.Client.CreateSandbox(ctx, glovebox.SandboxOptions{Isolation: "process", TTL: time.Hour})
		if err != nil {
			return err
		}
		node, nodeErr := g.startTimer("node", filepath.Join(clone, "bench/sdk/typescript.mjs"), sandbox.ID)
		defer node.stop()
		python, pythonErr := g.startTimer("env", "PYTHONPATH="+filepath.Join(root, "sdk/python/src"),
			filepath.Join(strings.TrimSpace(tools), "python"), "-B", filepath.Join(root, "bench/sdk/python.py"), sandbox.ID)
		defer python.stop()
		if err := errors.Join(nodeErr, pythonErr); err != nil {
			return err
		}
		order := fmt.Sprintf(`{"sandboxId": %q, "command": ["true"]}`, sandbox.ID)
		// No sandbox is torn down between these turns, so a short rest will do.
		timings, err := takeTurns(ctx, *samples, func() { time.Sleep(2 * time.Millisecond) },
			contender{"Go, raw", func(ctx context.Context) error { return g.run(ctx, order) }}.timed(),
			contender{"Go", func(ctx context.Context) error {
				_, err := glovebox.Check(sandbox.Exec(ctx, glovebox.Command{Args: []string{"true"}}))
				return err
			}}.timed(),
			node.contender("TypeScript, raw", "raw"), node.contender("TypeScript", "sdk"),
			python.contender("Python, raw", "sync-raw"), python.contender("Python", "sync"),
			python.contender("Python async, raw", "async-raw"), python.contender("Python async", "async"),
		)
		if err != nil {
			return err
		}
		for _, sdk := range []string{"Go", "TypeScript", "Python", "Python async"} {
			atMost(sdk+" SDK over a raw call", timings[sdk].median()/timings[sdk+", raw"].median(), 1.3)
		}
		return nil
	})
}

// timer is a program of bench/sdk. It times each call itself, so that its pipes do not flatter the ratio.
type timer struct {
	cmd     *exec.Cmd
	orders  io.WriteCloser
	figures *bufio.Reader
}

func (g *instance) startTimer(program string, args ...string) (*timer, error) {
	cmd := exec.Command(program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), "GLOVEBOX_URL="+g.URL, "GLOVEBOX_KEY="+g.Key), os.Stderr
	stdin, inErr := cmd.StdinPipe()
	stdout, outErr := cmd.StdoutPipe()
	if err := errors.Join(inErr, outErr); err != nil {
		return nil, err
	}
	return &timer{cmd, stdin, bufio.NewReader(stdout)}, cmd.Start()
}

func (t *timer) contender(name, order string) selfTimed {
	return selfTimed{name, func(context.Context) (took float64, err error) {
		if _, err = fmt.Fprintln(t.orders, order); err == nil {
			_, err = fmt.Fscanln(t.figures, &took)
		}
		if err != nil {
			err = fmt.Errorf("%s: %w", name, err)
		}
		return took, err
	}}
}

func (t *timer) stop() {
	if t != nil {
		_ = t.orders.Close()
		_ = t.cmd.Wait()
	}
}
