package telemetry

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestReadinessFollowsTheServiceAndItsDependencies(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		life, stop := context.WithCancel(t.Context())
		defer stop()
		ctx, monitor := Watch(life, "api")
		var database, ledger error
		var hangs bool
		var checks int
		Need(ctx, "database", func(context.Context) error { checks++; return database })
		Need(ctx, "nats", func(ctx context.Context) error {
			if hangs {
				<-ctx.Done()
			}
			return ctx.Err()
		})
		Want(ctx, "ledger", func(context.Context) error { return ledger })
		expect := func(want string) {
			t.Helper()
			time.Sleep(2 * believeFor)
			for range 3 {
				reply := httptest.NewRecorder()
				Readiness(ctx).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/readyz", nil))
				if got := fmt.Sprint(reply.Code, " ", strings.TrimSpace(reply.Body.String())); got != want {
					t.Errorf("got %q, want %q", got, want)
				}
			}
		}

		expect("503 not ready: starting")
		monitor.Started()
		expect("200 ready")
		if checks != 1 {
			t.Errorf("three requests at once made %d checks", checks)
		}
		ledger = errors.New("refused")
		expect("200 ready, without ledger")
		database, hangs = errors.New("no login for api at db.corp.example"), true
		expect("503 not ready: database, nats")
		database, hangs = Shown("starting"), false
		expect("503 not ready: database (starting)")
		database, ledger = nil, nil
		expect("200 ready")
		stop()
		expect("503 not ready: stopping")
	})
}
