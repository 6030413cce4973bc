package permits

import (
	"context"
	"errors"
	"sync"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
)

// turnLimit bounds the wait for a turn and the work in it together.
const turnLimit = 15 * time.Second

// turns keeps a tenant's rehearsals to one core, since any reader can ask for a costly one. The zero value is ready.
type turns struct{ byTenant sync.Map }

// inTurn runs work once no other of the tenant's runs. work must end soon after its context does.
func inTurn[Result any](ctx context.Context, t *turns, tenant string, work func(context.Context) (Result, error)) (result Result, err error) {
	ctx, cancel := context.WithTimeout(ctx, turnLimit)
	defer cancel()
	entry, _ := t.byTenant.LoadOrStore(tenant, make(chan struct{}, 1))
	turn := entry.(chan struct{})
	select {
	case turn <- struct{}{}:
		defer func() { <-turn }()
		result, err = work(ctx)
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		err = fault.New(connect.CodeDeadlineExceeded,
			"there was no answer in time; the policy has too many rules and methods for one host, or the tenant asks too much at once")
	}
	return result, err
}
