package fleet

import (
	"net"
	"slices"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"go.uber.org/goleak"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func startNATS(t *testing.T, port int) *server.Server {
	t.Helper()
	s := must(server.NewServer(&server.Options{Host: "127.0.0.1", Port: port, NoSigs: true}))
	s.Start()
	t.Cleanup(s.Shutdown)
	if !s.ReadyForConnections(10 * time.Second) {
		t.Fatal("NATS did not start")
	}
	return s
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(10 * time.Second):
		t.Fatal("nothing arrived")
	}
	return value
}

func encoded(id string, leaving bool) []byte {
	return must(proto.Marshal(&hostv1.Heartbeat{Host: &gloveboxv1.Host{Id: id, SeenAt: &timestamppb.Timestamp{Seconds: 1}}, Leaving: leaving}))
}

func TestOnlyLiveHostsThatSpeakForThemselvesAreListed(t *testing.T) {
	conn := must(bus.Connect(startNATS(t, server.RANDOM_PORT).ClientURL(), "test"))
	defer conn.Close()
	beats := make(chan *hostv1.Heartbeat, 10)
	view := must(Watch(conn, func(beat *hostv1.Heartbeat) { beats <- beat }))
	defer view.Close()

	for _, message := range []struct {
		from string
		data []byte
	}{
		{"a", encoded("impostor", false)}, {"a", []byte("\xff")}, {"a", nil},
		{"b", encoded("b", false)}, {"silent", encoded("silent", false)}, {"gone", encoded("gone", true)}, {"a", encoded("a", false)},
	} {
		if err := conn.Publish(bus.Heartbeat(message.from), message.data); err != nil {
			t.Fatal(err)
		}
	}
	for _, want := range []string{"b", "silent", "gone", "a"} {
		if host := receive(t, beats).Host; host.Id != want || time.Since(host.SeenAt.AsTime()) > time.Minute {
			t.Fatalf("got %v, want %s, seen now", host, want)
		}
	}
	view.mu.Lock()
	view.hosts["silent"].at = time.Now().Add(-Silence)
	view.mu.Unlock()

	var ids []string
	for _, beat := range view.Hosts() {
		ids = append(ids, beat.Host.Id)
	}
	if !slices.Equal(ids, []string{"a", "b"}) {
		t.Errorf("listed %v", ids)
	}
	for id, want := range map[string]bool{"silent": true, "gone": true, "impostor": false} {
		if _, got := view.Host(id); got != want {
			t.Errorf("Host(%s) found: %v", id, got)
		}
	}
	if view.Close(); conn.NumSubscriptions() != 0 || !conn.IsConnected() {
		t.Error("Close should end the subscription and only that")
	}
}

func TestRollCallAtStartAndAfterAReconnect(t *testing.T) {
	first := startNATS(t, server.RANDOM_PORT)
	port := first.Addr().(*net.TCPAddr).Port
	ownHandler, rollCalls := make(chan struct{}, 1), make(chan *nats.Msg, 10)
	conn := must(bus.Connect(first.ClientURL(), "test", nats.ReconnectHandler(func(*nats.Conn) { ownHandler <- struct{}{} })))
	defer conn.Close()
	must(conn.ChanSubscribe(bus.RollCall, rollCalls))
	defer must(Watch(conn, nil)).Close()

	receive(t, rollCalls)
	first.Shutdown()
	startNATS(t, port)
	receive(t, rollCalls)
	receive(t, ownHandler)
}
