package snapshots

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// The steps share one sandbox, whose one command must come through them all.
func TestASandboxOutlivesCrashesAndItsHost(t *testing.T) {
	t.Parallel()
	cell := stack.StartHostless(t)
	first := cell.AddHost(t, stack.HostFlags{Agent: hostFlags()})
	stack.Must(cell.Client.CreateVolume(t.Context(), "data", 16))(t)
	volumes := []*glovebox.VolumeMount{{Name: "data"}}
	box := stack.Must(cell.Client.CreateSandbox(t.Context(), options{Isolation: *withMemory, TTL: time.Hour, Volumes: volumes}))(t)
	// Its memory makes each pause and resume long enough to be interrupted.
	waiter := stack.Must(box.Background(t.Context(), sh("head -c 16M /dev/urandom >large; n=41; echo before; until [ -e stop ]; do sleep 0.1; done; echo $((n+1))"), glovebox.BackgroundOptions{}))(t)
	output(t, box, `echo first >/volumes/data/log; until [ "$(stat -c %s large)" = 16777216 ]; do sleep 0.1; done`)
	frozen := stack.Must(cell.Client.CreateSandbox(t.Context(), options{Isolation: "process"}))(t)
	ticker := stack.Must(frozen.Background(t.Context(), sh("while sleep 0.05; do echo >>ticks; done"), glovebox.BackgroundOptions{}))(t)
	stack.Must(frozen.Pause(t.Context()))(t)

	// interrupt kills a service while a snapshot is on the host's disk.
	interrupt := func(host *stack.Host, service *stack.Service, call func(context.Context) error) {
		done := make(chan struct{}, 1)
		go func() {
			_ = call(t.Context()) // It fails unless it was quicker than the kill.
			done <- struct{}{}
		}()
		for len(stack.Must(filepath.Glob(host.Data+"/snapshots/*/machine"))(t)) == 0 && len(done) == 0 {
			time.Sleep(time.Millisecond)
		}
		service.Kill(t)
		service.Start(t)
		<-done
	}
	pause := func(ctx context.Context) error {
		return stack.ErrOf(cell.Client.Sandboxes.PauseSandbox(ctx, &v1.PauseSandboxRequest{Id: box.ID}))
	}
	resume := func(ctx context.Context) error {
		return stack.ErrOf(cell.Client.Sandboxes.ResumeSandbox(ctx, &v1.ResumeSandboxRequest{Id: box.ID}))
	}
	interruptAPI := func(host *stack.Host, call func(context.Context) error) {
		interrupt(host, cell.Services["api"], call)
		cell.URL = "http://" + cell.Services["api"].Address
		cell.Client = cell.ClientFor(t, cell.Key)
		box, frozen = cell.Client.Sandbox(box.ID), cell.Client.Sandbox(frozen.ID)
	}

	interruptAPI(first, pause)
	stack.Must(box.Resume(t.Context()))(t)
	stack.Equal(t, "after the API died in a pause", output(t, box, "echo running"), "running\n")
	stack.Must(box.Pause(t.Context()))(t)
	interrupt(first, first.Agent, resume)
	stack.Must(box.Resume(t.Context()))(t)
	stack.Equal(t, "after the host agent died in a resume", output(t, box, "echo running"), "running\n")

	stack.Equal(t, "the frozen sandbox, with a new host agent", state(t, frozen), "paused")
	stack.Must(frozen.Resume(t.Context()))(t)
	output(t, frozen, `before=$(cat ticks | wc -l); while [ "$(cat ticks | wc -l)" = "$before" ]; do sleep 0.05; done`)
	stack.Must(frozen.Pause(t.Context()))(t)

	stack.Must(box.Pause(t.Context()))(t)
	first.Agent.Stop(t)
	stack.Equal(t, "the frozen sandbox's run, once its host has stopped", stack.Must(cell.Client.Runs.GetRun(t.Context(), &v1.GetRunRequest{Id: ticker.Id}))(t).Ending, "killed")
	stack.Equal(t, "what the host kept of snapshots", len(stack.Must(os.ReadDir(first.Data+"/snapshots"))(t)), 0)
	cell.AddHost(t, stack.HostFlags{Agent: []string{"--pool-min=-1", "--isolations=process"}})
	stack.Refused(t, stack.ErrOf(box.Resume(t.Context())), connect.CodeFailedPrecondition, "no host can open snapshot snap_", *withMemory)

	second := cell.AddHost(t, stack.HostFlags{Agent: hostFlags()})
	stack.Eventually(t, func() error { return stack.ErrOf(box.Resume(t.Context())) })
	stack.Equal(t, "its new host", stack.Must(box.Info(t.Context()))(t).HostId, second.ID)
	output(t, box, "echo second >>/volumes/data/log; touch stop")
	process := stack.Must(cell.Client.Attach(t.Context(), waiter.Id, glovebox.AttachOptions{}))(t)
	stack.Equal(t, "its command", stack.Must(process.Wait())(t).Stdout, "before\n42\n")

	stack.Equal(t, "what its kill says", stack.Must(box.Kill(t.Context()))(t).Message, "")
	stack.Equal(t, "its volume", stack.Must(cell.Client.Run(t.Context(), options{Isolation: "process", Volumes: volumes}, sh("cat /volumes/data/log")))(t).Stdout, "first\nsecond\n")
	stack.Eventually(t, func() error {
		entries := stack.Must(cell.Client.Audit.ListEntries(t.Context(), &v1.ListEntriesRequest{SandboxId: box.ID, Type: "usage.metered"}))(t)
		series, sources := map[string]bool{}, map[string]bool{}
		for _, entry := range entries.Items {
			series[entry.Details["series"]], sources[entry.Source] = true, true
		}
		if len(series) < 3 || len(sources) != 2 {
			return fmt.Errorf("the ledger has the series %v from %v; want one for each stay, from both hosts", series, sources)
		}
		return nil
	})
}
