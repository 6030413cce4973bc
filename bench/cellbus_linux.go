package main

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/gen/ledgerv1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/services/scheduler/dispatch"
	"github.com/glovebox-dev/glovebox/services/scheduler/simulator"
)

// streams is a JetStream cluster of three, with a connection to each. It confirms whatever is sent to the ledger.
type streams struct {
	conns []*nats.Conn
	js    jetstream.JetStream
}

func withStreams(dir string, use func(*streams) error) error {
	var routes []*url.URL
	var ports []int
	for range 3 {
		free, err := net.Listen("tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		routes, ports = append(routes, &url.URL{Scheme: "nats", Host: free.Addr().String()}), append(ports, free.Addr().(*net.TCPAddr).Port)
		free.Close()
	}
	s := new(streams)
	for i, port := range ports {
		name := fmt.Sprint("nats-", i)
		broker, err := server.NewServer(&server.Options{
			ServerName: name, Host: "127.0.0.1", Port: server.RANDOM_PORT, NoSigs: true, JetStream: true, StoreDir: dir + "/" + name,
			Cluster: server.ClusterOpts{Name: "cell", Host: "127.0.0.1", Port: port}, Routes: routes,
		})
		if err != nil {
			return err
		}
		broker.Start()
		defer broker.Shutdown()
		broker.ReadyForConnections(time.Minute)
		nc, err := bus.Connect(broker.ClientURL(), "bench")
		if err != nil {
			return err
		}
		defer nc.Close()
		s.conns = append(s.conns, nc)
	}
	confirmed, encodeErr := proto.Marshal(&ledgerv1.Confirmation{Committed: true})
	_, subscribeErr := s.conns[0].Subscribe(bus.ToLedger(bus.SourceAPI), func(batch *nats.Msg) { _ = batch.Respond(confirmed) })
	js, err := jetstream.New(s.conns[0])
	if err := errors.Join(encodeErr, subscribeErr, err); err != nil {
		return err
	}
	s.js = js
	return use(s)
}

func (s *streams) held(ctx context.Context) (int64, error) {
	stream, err := s.js.Stream(ctx, bus.EventStream)
	if err != nil {
		return 0, err
	}
	return int64(stream.CachedInfo().State.Msgs), nil
}

// measureStream publishes as the relay does: a batch at a time, each event with its id.
func (r *cellRates) measureStream(ctx context.Context, s *streams) (err error) {
	events := someRuns("tenant-0")[0].encoded
	r.published, err = perSecond(ctx, 1, func(int, int) (int, error) {
		acks := make([]jetstream.PubAckFuture, len(events))
		for i, event := range events {
			var err error
			if acks[i], err = s.js.PublishAsync(bus.TenantEvents("tenant-0"), event, jetstream.WithMsgID(ids.Event.New())); err != nil {
				return 0, err
			}
		}
		for _, ack := range acks {
			select {
			case <-ack.Ok():
			case err := <-ack.Err():
				return 0, err
			case <-ctx.Done():
				return 0, ctx.Err()
			}
		}
		return len(events), nil
	})
	return err
}

// measureHeartbeats sends those of a busy fleet into one server, and has a scheduler hear them from another.
func (r *cellRates) measureHeartbeats(ctx context.Context, s *streams) error {
	const hosts = 1000
	busy := simulator.New(simulator.Config{Hosts: hosts, Schedulers: 1, MaxWait: simulatedWait, Seed: 1})
	busy.Run(2 * time.Second)
	busy.Aim(0.8, time.Second)
	busy.Run(2 * time.Second)
	var beats []*nats.Msg
	for i := range hosts {
		subject, data := busy.Heartbeat(i)
		beats = append(beats, &nats.Msg{Subject: subject, Data: data})
	}
	d, heard, round := dispatch.New(1, time.Second, time.Now, 1), 0, make(chan struct{}, 1)
	view, err := fleet.Watch(s.conns[1], func(beat *hostv1.Heartbeat) {
		d.Hear(beat)
		if heard++; heard%hosts == 0 {
			round <- struct{}{}
		}
	})
	if err != nil {
		return err
	}
	defer view.Close()
	time.Sleep(time.Second) // The other servers learn of the subscription.
	r.heartbeats, err = perSecond(ctx, 1, func(int, int) (int, error) {
		for _, beat := range beats {
			if err := s.conns[2].PublishMsg(beat); err != nil {
				return 0, err
			}
		}
		select {
		case <-round:
			return hosts, nil
		case <-time.After(time.Minute):
			return 0, errors.New("some heartbeats never arrived")
		}
	})
	return err
}
