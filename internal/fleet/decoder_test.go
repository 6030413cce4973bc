package fleet

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

func offering(id, preset string, leaving bool) []byte {
	return must(proto.Marshal(&hostv1.Heartbeat{
		Address: "unix:" + id, Claimed: []string{"one"}, Leaving: leaving, Presets: []*egressv1.Preset{{Name: preset}, {}},
		Host: &gloveboxv1.Host{Id: id, Cpus: 2, Isolations: []string{"process"}, Runtimes: []*gloveboxv1.Runtime{{Isolation: "process"}}, Pools: []*gloveboxv1.Pool{{Key: "key"}}},
	}))
}

func TestTheDecoderAgreesWithProtobufOnDamagedHeartbeats(t *testing.T) {
	random, accepted := rand.New(rand.NewPCG(1, 2)), 0
	var d decoder
	for range 20000 {
		data := slices.Repeat(offering("a", "pip", false), 1+random.IntN(2))
		for range random.IntN(3) {
			data[random.IntN(len(data))] = byte(random.IntN(256))
		}
		want := &hostv1.Heartbeat{Host: new(gloveboxv1.Host)}
		wantErr := proto.UnmarshalOptions{Merge: true}.Unmarshal(data, want)
		got, _, err := d.decode(data)
		if (err == nil) != (wantErr == nil) || err == nil && !proto.Equal(got, want) {
			t.Fatalf("%x: got %v, %v; want %v, %v", data, got, err, want, wantErr)
		} else if err == nil {
			accepted++
		}
	}
	if accepted < 5000 || accepted > 19000 {
		t.Errorf("%d were accepted", accepted)
	}
}

func TestOffersAreThoseOfTheLiveHosts(t *testing.T) {
	random, view := rand.New(rand.NewPCG(3, 4)), NewView(nil)
	for step := range 2000 {
		id := fmt.Sprint(random.IntN(9))
		view.Hear(bus.Heartbeat(id), offering(id, fmt.Sprint(random.IntN(3)), random.IntN(5) == 0), time.Now().Add([]time.Duration{-time.Hour, time.Hour, time.Hour}[random.IntN(3)]))
		seen, live := map[string]bool{}, view.Hosts()
		if (view.Live(id) != nil) != slices.Contains(live, view.hosts[id].beat) {
			t.Fatalf("step %d: Live and Hosts disagree on %s", step, id)
		}
		want := slices.DeleteFunc(live, func(beat *hostv1.Heartbeat) (repeat bool) {
			repeat, seen[beat.Presets[0].Name] = seen[beat.Presets[0].Name], true
			return repeat
		})
		if got := view.Offers(); !slices.Equal(got, want) {
			t.Fatalf("step %d: got %v, want %v", step, got, want)
		}
	}
	view.Hear(bus.Heartbeat("late"), offering("late", "pip", false), time.Now().Add(2*forgetAfter))
	if _, known := view.Host("0"); known || len(view.Hosts()) != 1 {
		t.Error("hosts that are long gone are still known")
	}
}
