package hosts

import (
	"context"
	"errors"
	"time"

	"connectrpc.com/connect"
)

// A call is given up once it is this old and its host's heartbeats have stopped too.
const (
	silentAfter = 10 * time.Second
	listenEvery = time.Second
)

var errSilent = errors.New("the host neither answers nor sends heartbeats")

// Silent reports whether a call was given up because its host seems frozen or
// cut off. Its outcome is unknown, and a repeat would only wait as long again.
func Silent(err error) bool { return errors.Is(err, errSilent) }

// untilSilent bounds unary calls to a host whose connections stay open while it
// does nothing. A fixed deadline would also cut off a host that is merely busy.
func untilSilent(heard func() bool) connect.UnaryInterceptorFunc {
	return func(next connect.UnaryFunc) connect.UnaryFunc {
		return func(ctx context.Context, req connect.AnyRequest) (connect.AnyResponse, error) {
			ctx, cancel := context.WithCancelCause(ctx)
			defer cancel(nil)
			defer time.AfterFunc(silentAfter, func() {
				for ctx.Err() == nil && heard() {
					time.Sleep(listenEvery)
				}
				cancel(errSilent)
			}).Stop()
			res, err := next(ctx, req)
			if err != nil && Silent(context.Cause(ctx)) {
				return nil, connect.NewError(connect.CodeUnavailable, errSilent)
			}
			return res, err
		}
	}
}
