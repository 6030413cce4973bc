package permits

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect"
)

func TestATenantsRehearsalsTakeTurnsAndEnd(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var all turns
		start := time.Now()
		waited := func(context.Context) (time.Duration, error) { return time.Since(start), nil }
		go func() {
			_, err := inTurn(t.Context(), &all, "acme", func(ctx context.Context) (bool, error) {
				<-ctx.Done()
				return false, ctx.Err()
			})
			if connect.CodeOf(err) != connect.CodeDeadlineExceeded {
				t.Errorf("endless work ended with %v", err)
			}
		}()
		time.Sleep(time.Second)
		if got, err := inTurn(t.Context(), &all, "other", waited); got != time.Second {
			t.Errorf("another tenant's turn came after %v: %v", got, err)
		}
		if got, err := inTurn(t.Context(), &all, "acme", waited); got != turnLimit {
			t.Errorf("the same tenant's turn came after %v: %v", got, err)
		}
	})
}
