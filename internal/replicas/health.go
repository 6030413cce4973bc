package replicas

import (
	"context"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"
)

// HealthPath is where a replica says whether it can serve. Any status but 503 means that it can.
const HealthPath = "/healthz"

const (
	probeTimeout = 2 * time.Second
	// checkTimeout leaves a replica the time to say that it is unwell.
	checkTimeout = probeTimeout / 2
	// checkLife keeps many clients' probes from becoming as many checks.
	checkLife = 250 * time.Millisecond
)

// Health serves [HealthPath]. check says whether the replica reaches what it depends on.
func Health(check func(context.Context) error) http.Handler {
	var mu sync.Mutex
	var at time.Time
	var err error
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mu.Lock()
		defer mu.Unlock()
		if time.Since(at) > checkLife {
			ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), checkTimeout)
			defer cancel()
			err = check(ctx)
			at = time.Now()
		}
		if err != nil {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
	})
}

// health is what a probe finds, from the worst.
type health int

const (
	silent health = iota
	unwell
	well
)

// probe uses a connection of its own, since those of the calls may be held up by what they carry.
func (t *Transport) probe(r replica) health {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	pool := t.Pool(func(context.Context, string, string) (net.Conn, error) { return t.connect(ctx, r, new(Lines)) })
	pool.DisableKeepAlives = true
	defer pool.CloseIdleConnections()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, t.BaseURL+HealthPath, nil)
	if err != nil {
		return silent
	}
	response, err := pool.RoundTrip(request)
	if err != nil {
		return silent
	}
	defer response.Body.Close()
	if response.StatusCode == http.StatusServiceUnavailable {
		return unwell
	}
	return well
}

// pick returns the first replica that is well. If none is, it keeps the current one, unless that is
// worse than another. It also says how the current one was, which is not silent if it was not asked.
func pick(all []replica, current replica, probe func(replica) health) (chosen replica, was health) {
	if len(all) == 1 {
		return all[0], well
	} else if all[0] == current {
		if was = probe(current); was == well {
			return current, was
		}
	} else if current.at != "" {
		was = probe(current)
	}
	found := make([]chan health, len(all))
	for i, r := range all {
		if found[i] = make(chan health, 1); r == current {
			found[i] <- was
		} else {
			go func() { found[i] <- probe(r) }()
		}
	}
	chosen, best := current, was
	if !slices.Contains(all, current) {
		chosen, best = all[0], silent
	}
	for i, r := range all {
		if h := <-found[i]; h == well {
			return r, was
		} else if h > best {
			chosen, best = r, h
		}
	}
	return chosen, was
}
