package serve

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math/rand/v2"
	"time"

	"connectrpc.com/connect"
	"github.com/nats-io/nats.go"
	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/internal/gen/joinv1"
	"github.com/glovebox-dev/glovebox/internal/gen/joinv1/joinv1connect"
	"github.com/glovebox-dev/glovebox/internal/identity"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/rpc"
)

// renewal keeps a host's certificate fresh. The host agent and egress each have their own, with a key
// of its own, so egress needs no way to the folder once it has given up root.
type renewal struct {
	identity *identity.Identity
	api      joinv1connect.JoinServiceClient
	// file, if set, gets each new certificate, for the next start.
	file string
}

// hostID returns the id in a host's certificate. Without --identity it is that of the flag.
func (p process) hostID(cmd *cobra.Command, flagged string) (string, error) {
	if p.identity == nil {
		return flagged, checkHostID(flagged)
	}
	id, _ := p.identity.Current().Holder().Name.HostID()
	if cmd.Flags().Changed("host-id") && flagged != id {
		return "", fmt.Errorf("--host-id is %q, but --identity is of the host %s", flagged, id)
	}
	return id, nil
}

// renewing runs a service of a host, and meanwhile renews its certificate if it has joined.
// It ends the service, and says why, once the host has been removed or its certificate has expired.
func (p process) renewing(ctx context.Context, api connect.HTTPClient, file string, run func(context.Context) error) error {
	if p.identity == nil {
		return run(ctx)
	}
	r := renewal{p.identity, joinv1connect.NewJoinServiceClient(api, rpc.BaseURL, rpc.Options()), file}
	ctx, cancel := context.WithCancel(ctx)
	out := make(chan error, 1)
	go func() {
		defer cancel()
		out <- r.keep(ctx)
	}()
	err := run(ctx)
	cancel()
	if reason := <-out; reason != nil {
		return reason
	} else if errors.Is(err, nats.ErrAuthorization) {
		return fmt.Errorf("%w; if this host was removed, make a token with `glovebox host token`, and run `glovebox join` again", err)
	}
	return err
}

// keep returns nil when ctx ends.
func (r renewal) keep(ctx context.Context) error {
	for failing, unsaved := false, false; ; {
		current := r.identity.Current()
		// The turns are short, since a timer does not count the time that a machine sleeps. Hosts take them out of step.
		turn := min(max(current.Expires().Sub(current.RenewAt())/20, 100*time.Millisecond), time.Minute)
		if err := r.identity.Check(time.Now()); err != nil {
			return err
		}
		var err error
		if !time.Now().Before(current.RenewAt()) {
			if err = r.renew(ctx, current); connect.CodeOf(err) == connect.CodePermissionDenied {
				return errors.New(answerOf(err))
			}
			unsaved = unsaved || err == nil && r.file != ""
		}
		if unsaved { // A full disk must not cost the running host its certificate.
			saving := r.identity.Current().Write(r.file)
			unsaved, err = saving != nil, errors.Join(err, saving)
		}
		if err != nil && !failing && ctx.Err() == nil {
			slog.Warn("could not renew this host's certificate, and will go on trying", "expires", current.Expires(), "error", err)
		}
		if failing = err != nil; pace.Pause(ctx, turn/2+rand.N(turn/2)) != nil {
			return nil
		}
	}
}

func (r renewal) renew(ctx context.Context, current identity.Bundle) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	key, err := identity.NewKey()
	if err != nil {
		return err
	}
	request, err := identity.Request(key)
	if err != nil {
		return err
	}
	answer, err := r.api.Renew(ctx, &joinv1.RenewRequest{Request: request})
	if err != nil {
		return err
	}
	next, err := identity.Accept(key, answer.Chain, current.Holder().Name, identity.PinOf(current.Root()))
	if err == nil {
		r.identity.Replace(next)
	}
	return err
}

// answerOf is the message of a call's error, without its code.
func answerOf(err error) string {
	if answer, ok := errors.AsType[*connect.Error](err); ok {
		return answer.Message()
	}
	return err.Error()
}
