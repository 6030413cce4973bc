package secrets

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
)

// storeTimeout bounds a call to a store, for which a sandbox's request may be waiting.
const storeTimeout = 3 * time.Second

var errNoStore = errors.New("this API has no secret store; its operator passes --secret-key-file or --vault-address")

// explain returns an error that is fit to show, and logs the rest.
func explain(what string, err error) error {
	if _, fit := errors.AsType[*connect.Error](err); fit {
		return err
	}
	if errors.Is(err, errNoStore) {
		return fault.Precondition("%s: %s", what, errNoStore)
	}
	if !errors.Is(err, context.Canceled) {
		slog.Warn(what, "error", err)
	}
	return fault.Unavailable("%s: %s", what, secretstore.Reason(err, "the API"))
}
