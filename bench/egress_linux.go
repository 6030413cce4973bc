package main

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strconv"
	"strings"
	"time"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// way is one route from the client program to the origin.
type way struct {
	name string
	run  func(context.Context, role) (string, error)
}

// egress runs one client on the host, behind httputil.ReverseProxy, and inside real sandboxes.
func egress(ctx context.Context) error {
	return withOutside(func(o outside) error {
		return withInstance(func(g *instance) error { return compareEgress(ctx, g, o) }, o.flags()...)
	})
}

// flags lead an instance to the origin.
func (o outside) flags() []string {
	return []string{"--egress-ca=" + o.authority, "--egress-route=" + originHost + ":443=" + o.origin}
}

// store puts a secret for the origin, with the scope `bench:RISK`.
func (g *instance) store(ctx context.Context, risk string) error {
	_, err := g.Client.Secrets.PutSecret(ctx, &gloveboxv1.PutSecretRequest{
		Name: risk, Hosts: []string{originHost}, Scope: "bench:" + risk, Risk: risk, Value: "sk-" + rand.Text(),
	})
	return err
}

func compareEgress(ctx context.Context, g *instance, o outside) error {
	if err := g.store(ctx, "read"); err != nil {
		return err
	}
	few, fewErr := g.sandboxed(ctx, "Glovebox, 10 rules", 10, "")
	many, manyErr := g.sandboxed(ctx, "Glovebox, 1,000 rules", 1000, "")
	secret, secretErr := g.sandboxed(ctx, "Glovebox, with a secret", 10, ", token_scope: 'bench:read'")
	if err := errors.Join(fewErr, manyErr, secretErr); err != nil {
		return err
	}
	direct, peer := o.onHost("direct", o.origin), o.onHost("httputil.ReverseProxy", o.proxy)
	fewNew, manyNew := withNewPaths(few), withNewPaths(many)

	took, err := alternate(ctx, "µs", 61, role{Requests: *samples}, direct, peer, few, many, secret, fewNew, manyNew)
	if err != nil {
		return err
	}
	added := func(w way) float64 { return took[w.name] - took[direct.name] }
	atMost("added latency over what ReverseProxy adds", added(few)/added(peer), 1.5)
	atMost("  with a secret", added(secret)/added(peer), 1.5)
	atMost("  with a new path in each request", added(fewNew)/added(peer), 1.5)
	atMost("added latency of 1,000 rules over that of 10", added(many)/added(few), 1.2)
	atMost("  with a new path in each request", added(manyNew)/added(fewNew), 1.2)

	rate, err := alternate(ctx, "MiB/s", scaled(9, 5), role{Bytes: 256 << 20}, direct, peer, few, secret)
	if err != nil {
		return err
	}
	atLeast("download rate over ReverseProxy's", rate[few.name]/rate[peer.name], 0.7)
	atLeast("  with a secret, so scrubbed", rate[secret.name]/rate[peer.name], 0.7)
	return g.watchMemory(ctx, secret)
}

// alternate gives each way its turns, prints the medians and returns them.
func alternate(ctx context.Context, unit string, turns int, r role, ways ...way) (map[string]float64, error) {
	figures := map[string]series{}
	for range turns {
		for _, w := range ways {
			settle()
			printed, err := w.run(ctx, r)
			figure, parseErr := strconv.ParseFloat(printed, 64)
			if err := errors.Join(err, parseErr); err != nil {
				return nil, fmt.Errorf("%s: %w", w.name, err)
			}
			figures[w.name] = append(figures[w.name], figure)
		}
	}
	medians := map[string]float64{}
	fmt.Printf("%-36s %9s   (median of %d turns)\n", "", unit, turns)
	for _, w := range ways {
		medians[w.name] = figures[w.name].median()
		fmt.Printf("%-36s %9.1f\n", w.name, medians[w.name])
	}
	return medians, nil
}

func (o outside) onHost(name, address string) way {
	return way{name, func(_ context.Context, r role) (string, error) {
		r.Dial = address
		cmd := o.command(r)
		cmd.Stderr = os.Stderr
		printed, err := cmd.Output()
		return string(printed), err
	}}
}

// sandboxed puts this program in a sandbox whose policy has a number of rules, the last of which lets it through.
func (g *instance) sandboxed(ctx context.Context, name string, rules int, extra string) (way, error) {
	var policy strings.Builder
	policy.WriteString("egress:\n  allow:\n")
	for i := range rules - 1 {
		fmt.Fprintf(&policy, "    - {host: service-%d.example, methods: [GET, POST], paths: ['/v%[1]d/**']}\n", i)
	}
	fmt.Fprintf(&policy, "    - {host: %s, methods: [GET], paths: ['/v1/**']%s}\n", originHost, extra)
	return g.sandboxedBy(ctx, name, policy.String())
}

func (g *instance) sandboxedBy(ctx context.Context, name, policy string) (way, error) {
	sandbox, err := g.Client.CreateSandbox(ctx, glovebox.SandboxOptions{
		Isolation: "process", Policy: policy, CPUs: float64(min(runtime.NumCPU(), 8)), TTL: time.Hour,
	})
	if err != nil {
		return way{}, err
	}
	self, err := os.Executable()
	if err == nil {
		_, err = sandbox.UploadFile(ctx, self, "/workspace/client", glovebox.CopyOptions{})
	}
	return way{name, func(ctx context.Context, r role) (string, error) {
		run, err := sandbox.Exec(ctx, glovebox.Command{Args: []string{"/workspace/client"}, Env: map[string]string{roleEnv: r.env()}})
		if err == nil && run.ExitCode != 0 {
			err = fmt.Errorf("the client failed: %s %s", run.Stderr, run.Message)
		}
		return run.GetStdout(), err
	}}, err
}

// withNewPaths defeats the cache of decisions.
func withNewPaths(w way) way {
	return way{w.name + ", new paths", func(ctx context.Context, r role) (string, error) {
		r.Vary = true
		return w.run(ctx, r)
	}}
}

// watchMemory samples the egress process while 1 GiB passes through it.
func (g *instance) watchMemory(ctx context.Context, w way) error {
	status, err := g.Status(ctx)
	if err != nil {
		return err
	}
	path := fmt.Sprintf("/proc/%d/status", status.PIDs["egress"])
	before, err := kibibytes(path, "VmRSS")
	if err != nil {
		return err
	}
	done := make(chan error, 1)
	go func() {
		_, err := w.run(ctx, role{Bytes: 1 << 30})
		done <- err
	}()
	for peak := before; ; {
		select {
		case err := <-done:
			fmt.Printf("egress over a download of 1 GiB: %.1f MiB before, %.1f MiB at most\n", before/1024, peak/1024)
			return err
		case <-time.After(10 * time.Millisecond):
			now, _ := kibibytes(path, "VmRSS")
			peak = max(peak, now)
		}
	}
}
