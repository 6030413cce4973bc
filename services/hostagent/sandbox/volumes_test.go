package sandbox

import (
	"errors"
	"io"
	"net"
	"net/http"
	"testing"
	"time"

	"github.com/libp2p/go-yamux/v5"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/egresslink"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/runtimetest"
	"github.com/glovebox-dev/glovebox/services/hostagent/shelf"
)

type ownKernel struct{ *runtimetest.Runtime }

func (ownKernel) Trust() *guestv1.Trust { return nil }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// writerTable returns a table whose guests send their volume once mayPack is closed.
func writerTable(t *testing.T, mayPack <-chan struct{}) *Table {
	rt := &runtimetest.Runtime{T: t, Format: "one", Script: func(request *guestv1.Request, stream *yamux.Stream) {
		if request.Volume != nil {
			<-mayPack
			_ = channel.Send(stream, &guestv1.Reply{Data: []byte("files")})
		}
		_ = channel.Send(stream, &guestv1.Reply{Done: true})
	}}
	table := meteredTable(rt, &fakeSpool{})
	table.Pools.Runtimes["process"] = ownKernel{rt}
	var err error
	table.Shelf, err = shelf.Open(t.TempDir())
	must(t, err)
	t.Cleanup(table.Close)
	return table
}

func startWriter(t *testing.T, table *Table) *Sandbox {
	shape := fleet.DefaultShape("process")
	shape.Volumes = []*hostv1.Volume{{Name: "data", SizeMib: 16}}
	s, err := table.Start(t.Context(), &hostv1.SandboxSpec{Id: "sandbox", Shape: shape, Ttl: durationpb.New(time.Hour)}, nil)
	must(t, err)
	return s
}

func TestALeftoverKeepsItsVolumesUnlessItWasPaused(t *testing.T) {
	mayPack := make(chan struct{})
	close(mayPack)
	for paused, want := range map[bool]string{false: "files", true: ""} {
		table := writerTable(t, mayPack)
		if s := startWriter(t, table); paused {
			_, err := s.Pause(&hostv1.PauseSandboxRequest{Turn: 1})
			must(t, err)
		}
		must(t, table.Leave(t.Context(), "sandbox", 1))
		var got string
		err := table.ReadVolume(t.Context(), &hostv1.ReadVolumeRequest{SandboxId: "sandbox", Name: "data", Last: true}, func(piece *hostv1.VolumePiece) error {
			got += string(piece.Data)
			return nil
		})
		// A wipe waits for what is kept.
		if got != want || (err != nil) != paused || table.Shelf.Empty() != paused {
			t.Errorf("paused %v: the host kept %q (%v)", paused, got, err)
		}
	}
}

func TestAMachineThatOutlastsItsKillHasNoNetwork(t *testing.T) {
	mayPack, uplinks := make(chan struct{}), make(chan net.Conn, 2)
	defer close(mayPack)
	table := writerTable(t, mayPack)
	egress, err := net.Listen("unix", t.TempDir()+"/s")
	must(t, err)
	defer egress.Close()
	go func() {
		_ = http.Serve(egress, http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if conn, _, err := http.NewResponseController(w).Hijack(); err == nil {
				uplinks <- conn
				_, _ = io.WriteString(conn, "HTTP/1.1 101 Switching Protocols\r\n\r\n")
			}
		}))
	}()
	pairs, err := net.ListenTCP("tcp", &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)})
	must(t, err)
	defer pairs.Close()
	table.Egress, table.NetworkedEnded = egresslink.New(egress.Addr().String()), func() {}
	table.Pair = func() (*net.TCPConn, *net.TCPConn, error) {
		ours, dialErr := net.DialTCP("tcp", nil, pairs.Addr().(*net.TCPAddr))
		theirs, err := pairs.AcceptTCP()
		return ours, theirs, errors.Join(dialErr, err)
	}
	s := startWriter(t, table)
	dial := func() io.Reader {
		stream, err := s.machine.Instance.(*runtimetest.Instance).Session.OpenStream(t.Context())
		must(t, err)
		must(t, errors.Join(stream.SetDeadline(time.Now().Add(time.Minute)), channel.Send(stream, &guestv1.UplinkRequest{Host: "site.example", Port: 443})))
		return stream
	}

	dial()
	uplink := <-uplinks
	defer uplink.Close()
	must(t, errors.Join(s.Kill(t.Context()), uplink.SetDeadline(time.Now().Add(time.Minute))))
	if _, err := io.ReadAll(uplink); err != nil {
		t.Errorf("the uplink stayed open: %v", err)
	}
	if _, err := io.ReadAll(dial()); !errors.Is(err, yamux.ErrStreamReset) || len(uplinks) > 0 {
		t.Errorf("a new connection got %v, and %d uplinks", err, len(uplinks))
	}
}
