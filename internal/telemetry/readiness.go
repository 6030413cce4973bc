package telemetry

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"strings"
	"sync"
	"time"
)

// believeFor keeps a flood of requests, which need no key, from reaching the dependencies.
const believeFor = time.Second

// NotReady begins the reply of a service that is not, and the reasons follow.
const NotReady = "not ready: "

// Shown is a check's error that anyone may read. Other errors go only to the log.
type Shown string

func (s Shown) Error() string { return string(s) }

type dependency struct {
	name   string
	needed bool
	check  func(context.Context) error
	err    error
}

// Need makes the service ready only while check passes. It must return when its context ends.
func Need(ctx context.Context, name string, check func(context.Context) error) {
	monitorOf(ctx).add(&dependency{name: name, needed: true, check: check})
}

// Want is [Need] for what the service is still of use without. Its failure is named, and leaves the service ready.
func Want(ctx context.Context, name string, check func(context.Context) error) {
	monitorOf(ctx).add(&dependency{name: name, check: check})
}

func (m *Monitor) add(d *dependency) {
	if m == nil {
		return
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	m.dependencies, m.checkedAt = append(m.dependencies, d), time.Time{}
}

// Readiness returns the handler of /readyz. Without a monitor it has nothing to check.
func Readiness(ctx context.Context) http.Handler {
	m := monitorOf(ctx)
	return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		ready, reply := verdict(m.examine())
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Cache-Control", "no-store")
		if !ready {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		fmt.Fprintln(w, reply)
	})
}

// examine returns the phase of a service that does not serve, or else how its dependencies do.
func (m *Monitor) examine() (phase string, found []dependency) {
	if m == nil {
		return "", nil
	}
	if phase = m.phase(); phase != "" {
		return phase, nil
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if time.Since(m.checkedAt) > believeFor {
		m.checkAll()
	}
	for _, d := range m.dependencies {
		found = append(found, *d)
	}
	return m.phase(), found
}

func (m *Monitor) phase() string {
	select {
	case <-m.stopping:
		return "stopping"
	default:
	}
	if !m.started.Load() {
		return "starting"
	}
	return ""
}

// checkAll needs the lock. It serves all who wait for that, so none of them can cancel it.
func (m *Monitor) checkAll() {
	ctx, cancel := context.WithTimeout(context.Background(), m.Patience)
	defer cancel()
	var checks sync.WaitGroup
	for _, d := range m.dependencies {
		checks.Go(func() {
			err := d.check(ctx)
			if err != nil && d.err == nil {
				slog.Warn("a dependency fails its check", "dependency", d.name, "error", err)
			} else if err == nil && d.err != nil {
				slog.Info("a dependency passes its check again", "dependency", d.name)
			}
			d.err = err
		})
	}
	checks.Wait()
	m.checkedAt = time.Now()
}

func verdict(phase string, found []dependency) (ready bool, reply string) {
	if phase != "" {
		return false, NotReady + phase
	}
	var needed, wanted []string
	for _, d := range found {
		if shown, ok := errors.AsType[Shown](d.err); ok {
			d.name += " (" + string(shown) + ")"
		}
		if d.err != nil && d.needed {
			needed = append(needed, d.name)
		} else if d.err != nil {
			wanted = append(wanted, d.name)
		}
	}
	switch {
	case len(needed) > 0:
		return false, NotReady + strings.Join(needed, ", ")
	case len(wanted) > 0:
		return true, "ready, without " + strings.Join(wanted, ", ")
	}
	return true, "ready"
}

func (m *Monitor) collectReadiness(_ context.Context, s Scrape) error {
	phase, found := m.examine()
	ready, _ := verdict(phase, found)
	s.Flag("ready", "Whether /readyz answers 200.", ready)
	for _, d := range found {
		s.Flag("dependency_up", "Whether a dependency passed its last check.", d.err == nil, "dependency", d.name)
	}
	return nil
}
