package guestconn

import (
	"bytes"
	"context"
	"encoding/binary"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"
	"testing/synctest"
	"time"
	"unicode"
	"unicode/utf8"

	"connectrpc.com/connect"
	"github.com/libp2p/go-yamux/v5"
	"pgregory.net/rapid"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/runtimetest"
)

// withGuest runs test on a false clock, against a guest that answers every call with script.
func withGuest(t *testing.T, script func(*yamux.Stream), test func(context.Context, *Conn, *yamux.Session)) {
	synctest.Test(t, func(t *testing.T) {
		pipe, guest, err := runtimetest.Guest(func(_ *guestv1.Request, stream *yamux.Stream) { script(stream) })
		if err != nil {
			t.Fatal(err)
		}
		defer guest.Close()
		conn, err := Open(pipe, false)
		if err != nil {
			t.Fatal(err)
		}
		defer conn.Close()
		ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
		defer cancel()
		test(ctx, conn, guest)
	})
}

func framed(body []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(body))), body...)
}

func TestMalformedRepliesBreakTheCall(t *testing.T) {
	for name, c := range map[string]struct {
		sent []byte
		says string
	}{
		"nothing":             {nil, "EOF"},
		"4 GiB announced":     {[]byte{255, 255, 255, 255}, "limit"},
		"one byte too many":   {binary.BigEndian.AppendUint32(nil, channel.MaxReply+1), "limit"},
		"cut short":           {framed(make([]byte, 100))[:50], "EOF"},
		"not a message":       {framed([]byte{255, 255, 255}), ""},
		"many empty files":    {framed(bytes.Repeat([]byte{6<<3 | 2, 0}, channel.MaxReply/2)), "fields"},
		"text that is binary": {framed([]byte{5<<3 | 2, 1, 255}), "UTF-8"},
	} {
		withGuest(t, func(stream *yamux.Stream) {
			_, _ = stream.Write(c.sent)
			_ = stream.Close()
		}, func(ctx context.Context, conn *Conn, _ *yamux.Session) {
			if _, err := conn.Do(ctx, &guestv1.Request{}); !errors.Is(err, ErrBroken) || !strings.Contains(err.Error(), c.says) {
				t.Errorf("%s: got %v", name, err)
			}
		})
	}
}

func TestErrorsAreReducedToKnownCodes(t *testing.T) {
	for claimed, want := range map[connect.Code]connect.Code{
		connect.CodeNotFound:        connect.CodeNotFound,
		connect.CodeUnavailable:     connect.CodeFailedPrecondition,
		connect.CodeUnauthenticated: connect.CodeFailedPrecondition,
		0:                           connect.CodeFailedPrecondition,
	} {
		withGuest(t, func(stream *yamux.Stream) {
			_ = channel.Send(stream, &guestv1.Reply{Error: &guestv1.Error{Code: guestv1.Code(claimed), Message: strings.Repeat("long", 100_000)}})
		}, func(ctx context.Context, conn *Conn, _ *yamux.Session) {
			if _, err := conn.Do(ctx, &guestv1.Request{}); connect.CodeOf(err) != want || len(err.Error()) > 1100 {
				t.Errorf("code %d became %.2000v", claimed, err)
			}
		})
	}
}

func TestASilentGuestIsLeftAtTheDeadline(t *testing.T) {
	for name, call := range map[string]func(context.Context, *Conn) (*guestv1.Reply, error){
		"call": func(ctx context.Context, c *Conn) (*guestv1.Reply, error) { return c.Do(ctx, &guestv1.Request{}) },
		"upload": func(ctx context.Context, c *Conn) (*guestv1.Reply, error) {
			return c.Upload(ctx, &guestv1.FileCall{}, bytes.NewReader(make([]byte, 4<<20)))
		},
	} {
		withGuest(t, func(*yamux.Stream) {}, func(ctx context.Context, conn *Conn, _ *yamux.Session) {
			if _, err := call(ctx, conn); !errors.Is(err, context.DeadlineExceeded) {
				t.Errorf("%s: got %v", name, err)
			}
		})
	}
}

func TestAFloodWaitsForTheReader(t *testing.T) {
	sent := make(chan struct{}, 1000)
	withGuest(t, func(stream *yamux.Stream) {
		for len(sent) < cap(sent) && channel.Send(stream, &guestv1.Reply{Data: make([]byte, channel.ChunkSize)}) == nil {
			sent <- struct{}{}
		}
	}, func(ctx context.Context, conn *Conn, _ *yamux.Session) {
		_ = conn.Each(ctx, &guestv1.Request{}, func(*guestv1.Reply) error {
			synctest.Wait()
			return io.EOF
		})
		if n := len(sent); n == 0 || n > 4 {
			t.Errorf("the host took %d chunks while it used one", n)
		}
	})
}

func TestTheGuestCannotPileUpStreams(t *testing.T) {
	withGuest(t, nil, func(ctx context.Context, _ *Conn, guest *yamux.Session) {
		_, _ = guest.OpenStream(ctx)
		_, _ = guest.OpenStream(ctx)
		stream, err := guest.OpenStream(ctx)
		if err == nil {
			_ = stream.SetDeadline(time.Now().Add(time.Second))
			_, err = stream.Read(make([]byte, 1))
		}
		if !errors.Is(err, yamux.ErrStreamReset) {
			t.Errorf("got %v, want a reset", err)
		}
	})
}

func TestARefusalInterruptsAnUpload(t *testing.T) {
	withGuest(t, func(stream *yamux.Stream) {
		_ = channel.Send(stream, &guestv1.Reply{Error: &guestv1.Error{Code: guestv1.Code_CODE_PERMISSION_DENIED}})
	}, func(ctx context.Context, conn *Conn, _ *yamux.Session) {
		content := bytes.NewReader(make([]byte, 8<<20))
		if _, err := conn.Upload(ctx, &guestv1.FileCall{}, content); connect.CodeOf(err) != connect.CodePermissionDenied || content.Len() == 0 || ctx.Err() != nil {
			t.Errorf("got %v, with %d bytes unsent", err, content.Len())
		}
	})
}

func TestAFailedSourceNeverCompletesAnUpload(t *testing.T) {
	withGuest(t, func(stream *yamux.Stream) {
		for chunk := new(guestv1.Chunk); channel.Receive(stream, chunk, channel.MaxRequest) == nil; {
			if chunk.Done {
				t.Error("the guest was told that the upload is whole")
			}
		}
	}, func(ctx context.Context, conn *Conn, _ *yamux.Session) {
		content := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrUnexpectedEOF))
		if _, err := conn.Upload(ctx, &guestv1.FileCall{}, content); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("got %v", err)
		}
	})
}

func TestClip(t *testing.T) {
	if got := Clip("é\x1b[2J\u009b2J\x7f\n"); got != "é\uFFFD[2J\uFFFD2J\uFFFD\uFFFD" {
		t.Errorf("got %q", got)
	}
	rapid.Check(t, func(t *rapid.T) {
		got := Clip(strings.Repeat(string(rapid.SliceOf(rapid.Byte()).Draw(t, "text")), rapid.IntRange(1, 2000).Draw(t, "repeats")))
		if !utf8.ValidString(got) || utf8.RuneCountInString(got) > 1000 || strings.ContainsFunc(got, unicode.IsControl) {
			t.Fatalf("got %q", got)
		}
	})
}
