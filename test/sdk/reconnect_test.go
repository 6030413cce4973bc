package sdk

import (
	"bytes"
	"context"
	"io"
	"iter"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// noise has no period, so a lost or repeated piece cannot go unseen. It is larger than every buffer on its way.
func noise() []byte {
	content := make([]byte, 48<<20)
	_, _ = rand.NewChaCha8([32]byte{}).Read(content)
	return content
}

// readAcrossKills compares r with want, and kills the API twice on the way.
func readAcrossKills(t *testing.T, s *stack.Stack, r io.Reader, want []byte) {
	t.Helper()
	var got bytes.Buffer
	for range 2 {
		_, err := io.CopyN(&got, r, int64(len(want)/3))
		must(t, err)
		s.Kill(t, "api")
	}
	_, err := io.Copy(&got, r)
	must(t, err)
	if !bytes.Equal(got.Bytes(), want) {
		t.Errorf("got %d bytes that differ from the %d sent", got.Len(), len(want))
	}
}

func TestStreamsOutliveAKilledAPI(t *testing.T) {
	t.Parallel()
	s, content := stack.Start(t), noise()

	t.Run("a command's input and output", func(t *testing.T) {
		echoed, screen := io.Pipe()
		defer echoed.Close()
		go func() {
			_, err := s.Client.Run(t.Context(), process, glovebox.Command{
				Args: []string{"cat"}, Timeout: 5 * time.Minute, Stdin: bytes.NewReader(content), Stdout: screen,
			})
			screen.CloseWithError(err)
		}()
		readAcrossKills(t, s, echoed, content)
	})

	t.Run("a download", func(t *testing.T) {
		sandbox := newSandbox(t, s.Client)
		_, err := sandbox.WriteFile(t.Context(), "noise", bytes.NewReader(content), 0)
		must(t, err)
		file, err := sandbox.Open(t.Context(), "noise")
		must(t, err)
		defer file.Close()
		readAcrossKills(t, s, file, content)
	})

	t.Run("events", func(t *testing.T) {
		client := s.NewTenant(t).Client
		ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
		defer cancel()
		next, stop := iter.Pull2(client.WatchEvents(ctx, glovebox.EventFilter{}))
		defer stop()
		var seen []string
		await := func(kind, sandboxID string) {
			for {
				event, err, _ := next()
				must(t, err)
				if slices.Contains(seen, event.GetType()+event.GetId()) {
					t.Errorf("%v came twice", event)
				}
				seen = append(seen, event.GetType()+event.GetId())
				if event.GetType() == kind && event.GetSandboxId() == sandboxID {
					return
				}
			}
		}
		await("ready", "")
		sandbox := newSandbox(t, client)
		await("sandbox.created", sandbox.ID)
		s.Kill(t, "api")
		// This happens while the watch is not connected.
		_, err := sandbox.Kill(t.Context())
		must(t, err)
		await("sandbox.ended", sandbox.ID)
	})
}
