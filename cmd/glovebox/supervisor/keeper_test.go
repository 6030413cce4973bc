package supervisor

import (
	"context"
	"errors"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"
)

var errCrashed = errors.New("crashed")

// timed is a process that crashes after a set time, unless it is stopped first.
type timed struct {
	once sync.Once
	done chan struct{}
	err  error
}

func crashAfter(life time.Duration) *timed {
	p := &timed{done: make(chan struct{})}
	time.AfterFunc(life, func() { p.end(errCrashed) })
	return p
}

func (p *timed) end(err error)         { p.once.Do(func() { p.err = err; close(p.done) }) }
func (p *timed) PID() int              { return 1 }
func (p *timed) Done() <-chan struct{} { return p.done }
func (p *timed) Stop() error           { p.end(nil); return p.err }

func TestRestartsBackOffUntilAProcessLasts(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const ms = time.Millisecond
		lives := []time.Duration{0, 0, 0, 0, 0, 0, 0, 0, 0, 0, steadyAfter, 0, time.Hour}
		want := []time.Duration{0, 0, 50 * ms, 100 * ms, 200 * ms, 400 * ms, 800 * ms, 1600 * ms, 3200 * ms, maxDelay, maxDelay, 0, 50 * ms}
		var delays []time.Duration
		died := time.Now()
		k := &keeper{name: "test", start: func(context.Context) (running, error) {
			life := lives[len(delays)]
			delays = append(delays, time.Since(died))
			died = time.Now().Add(life)
			return crashAfter(life), nil
		}}
		if err := k.begin(t.Context()); err != nil {
			t.Fatal(err)
		}
		time.Sleep(time.Minute)
		if err := k.stop(); err != nil || !slices.Equal(delays, want) {
			t.Errorf("stop: %v; delays %v, want %v", err, delays, want)
		}
	})
}

func TestADeadProcessIsStartedToCleanUp(t *testing.T) {
	for _, recovers := range []bool{true, false} {
		synctest.Test(t, func(t *testing.T) {
			starts := make(chan running, 1)
			starts <- crashAfter(time.Second)
			k := &keeper{name: "test", cleansUp: true, start: func(context.Context) (running, error) {
				select {
				case p := <-starts:
					return p, nil
				default:
					return nil, errors.New("cannot start")
				}
			}}
			if err := k.begin(t.Context()); err != nil {
				t.Fatal(err)
			}
			time.Sleep(time.Minute)
			if recovers {
				starts <- crashAfter(time.Hour)
			}
			err := k.stop()
			if k.cleanedUp != recovers || (err == nil) != recovers || len(starts) > 0 {
				t.Errorf("recovers %v: cleaned up %v, error %v, %d starts unused", recovers, k.cleanedUp, err, len(starts))
			}
			if err != nil && !strings.Contains(err.Error(), "cannot start") {
				t.Errorf("the error lacks the reason: %v", err)
			}
		})
	}
}
