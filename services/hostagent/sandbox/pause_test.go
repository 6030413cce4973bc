package sandbox

import (
	"bytes"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"

	"connectrpc.com/connect"
	"github.com/libp2p/go-yamux/v5"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/runtimetest"
)

// paused is a sandbox with a minute to live, paused after 10 seconds of its run's 30.
type paused struct {
	*Sandbox
	t       *testing.T
	runtime *runtimetest.Runtime
	spool   *fakeSpool
	run     *Run
}

func withPaused(t *testing.T, test func(*testing.T, paused)) {
	synctest.Test(t, func(t *testing.T) {
		killed := make(chan struct{})
		p := paused{t: t, spool: &fakeSpool{}}
		p.runtime = &runtimetest.Runtime{T: t, Format: "one", Script: func(request *guestv1.Request, stream *yamux.Stream) {
			if request.Start != nil || request.Await != nil {
				select {
				case <-killed:
				case <-stream.Session().CloseChan():
				}
			} else if request.Control != nil && !isClosed(killed) {
				close(killed)
			}
			_ = channel.Send(stream, &guestv1.Reply{Done: true, Runs: []string{"run"}, Exit: &guestv1.Exit{Signal: 9}})
		}}
		table := meteredTable(p.runtime, p.spool)
		table.SnapshotDir = t.TempDir()
		defer table.Close()
		var err error
		p.Sandbox, err = table.Start(t.Context(), &hostv1.SandboxSpec{Id: "sandbox", Shape: fleet.DefaultShape("process"), Ttl: durationpb.New(time.Minute)}, nil)
		p.check(err)
		p.run, err = p.StartRun(&hostv1.RunSpec{Id: "run", Timeout: durationpb.New(30 * time.Second)})
		p.check(err)
		time.Sleep(10 * time.Second)
		_, err = p.Pause(&hostv1.PauseSandboxRequest{Turn: 1})
		p.check(err)
		test(t, p)
	})
}

func (p paused) check(err error) {
	p.t.Helper()
	if err != nil {
		p.t.Fatal(err)
	}
}

func (p paused) snapshot() ([]byte, error) {
	var data []byte
	err := p.Save(p.t.Context(), 1, func(piece *hostv1.SnapshotPiece) error {
		data = append(data, piece.Data...)
		return nil
	})
	return data, err
}

func (p paused) restore(turn uint64, snapshot io.Reader) (*Sandbox, error) {
	return p.table.Restore(p.t.Context(), &hostv1.SandboxSpec{Id: "sandbox", SnapshotId: "snap", Turn: turn, Shape: fleet.DefaultShape("process")}, snapshot)
}

// wantRest wants the clocks to go on from where they stood.
func (p paused) wantRest(s *Sandbox) {
	p.t.Helper()
	began := time.Now()
	run, err := s.Run("run", false)
	p.check(err)
	if <-run.ended; run.result.Ending != "timeout" || time.Since(began) != 20*time.Second {
		p.t.Errorf("after %v the run ended as %v", time.Since(began), run.result)
	}
	if <-s.dead; s.Status().Ending != endExpired || time.Since(began) != 50*time.Second {
		p.t.Errorf("after %v the sandbox is %v", time.Since(began), s.Status())
	}
}

func TestAFailedSaveLeavesTheSandboxToGoOnUnbilled(t *testing.T) {
	withPaused(t, func(t *testing.T, p paused) {
		p.runtime.SaveErr = errors.New("the disk is full")
		if _, err := p.snapshot(); connect.CodeOf(err) != connect.CodeInternal {
			t.Errorf("the save got %v", err)
		}
		time.Sleep(10 * time.Minute)
		_, err := p.table.Resume(t.Context(), "sandbox", 2)
		p.check(err)
		if _, err := p.Pause(&hostv1.PauseSandboxRequest{Turn: 1}); connect.CodeOf(err) != connect.CodeAborted {
			t.Errorf("a late pause got %v", err)
		}
		p.wantRest(p.Sandbox)
		p.spool.want(t, "60000/0")
	})
}

func TestAResumeKeepsTheClocksAndBeginsASeries(t *testing.T) {
	withPaused(t, func(t *testing.T, p paused) {
		snapshot, err := p.snapshot()
		p.check(err)
		p.check(p.table.Leave(t.Context(), "sandbox", 1))
		if err := p.run.Await(t.Context(), nil); connect.CodeOf(err) != connect.CodeNotFound {
			t.Errorf("the run that has left got %v", err)
		}
		time.Sleep(time.Minute)
		resumed, err := p.restore(2, bytes.NewReader(snapshot))
		p.check(err)
		p.check(p.table.Leave(t.Context(), "sandbox", 1)) // A late one changes nothing.
		p.wantRest(resumed)
		p.spool.want(t, "10000/0 50000/0")
		if first, second := p.spool.events[0].Details["series"], p.spool.events[1].Details["series"]; first == second {
			t.Errorf("both stays are in the series %s", first)
		}
	})
}

func TestNothingStartsFromAnUnfitSnapshot(t *testing.T) {
	withPaused(t, func(t *testing.T, p paused) {
		snapshot, err := p.snapshot()
		p.check(err)
		refused := func(turn uint64, from io.Reader, phrase string) {
			t.Helper()
			_, err := p.restore(turn, from)
			synctest.Wait()
			left, _ := os.ReadDir(p.table.SnapshotDir)
			if err == nil || !strings.Contains(err.Error(), phrase) || p.runtime.Live.Load() != 0 || p.table.Load().Sandboxes != 0 || len(left) > 0 {
				t.Errorf("got %v with %d machines and %v on the disk, want %q", err, p.runtime.Live.Load(), left, phrase)
			}
		}
		refused(2, bytes.NewReader(snapshot[:len(snapshot)-1]), "snapshot snap is damaged")
		refused(3, io.MultiReader(bytes.NewReader(snapshot), iotest.ErrReader(io.ErrUnexpectedEOF)), "snapshot snap is damaged")
		if _, err := p.table.Resume(t.Context(), "sandbox", 4); connect.CodeOf(err) != connect.CodeNotFound {
			t.Errorf("settling a restore that has not come got %v", err)
		}
		refused(4, bytes.NewReader(snapshot), "has no sandbox")
		p.runtime.Format = "two"
		refused(5, bytes.NewReader(snapshot), `snapshot snap has the format "one"`)
	})
}
