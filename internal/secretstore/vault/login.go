package vault

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/hashicorp/vault/api"

	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
)

const (
	loginTimeout = 3 * time.Second
	// The pauses after a failed login. Vault locks out a role that is refused too often.
	pauseAfterOutage  = time.Second
	pauseAfterRefusal = time.Minute
)

// ErrLoginRefused means that Vault answered, and did not accept the role's ids.
var ErrLoginRefused = errors.New("check the role id and the secret id")

// login is one token. It is never changed: a renewal stores a copy.
type login struct {
	id     string
	client *api.Client
	// life is what the token was first given.
	life          time.Duration
	renewAt, ends time.Time
}

// Login names the current login. It is empty if there is none.
func (v *Vault) Login() string {
	if l := v.login.Load(); l != nil {
		return l.id
	}
	return ""
}

// Connect logs in, unless there is a login.
func (v *Vault) Connect(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	_, err := v.current(ctx)
	return err
}

// Run renews the login, and takes a new one when renewal ends, until ctx ends.
// It leaves the last token to expire, since revoking it would end live sandboxes' leases.
func (v *Vault) Run(ctx context.Context) {
	defer v.transport.CloseIdleConnections()
	pace.Repeat(ctx, pauseAfterOutage/2, "could not stay logged in to Vault, and will try again", v.tend)
}

func (v *Vault) tend(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, loginTimeout)
	defer cancel()
	l, err := v.current(ctx)
	if err != nil || time.Now().Before(l.renewAt) {
		return err
	}
	asked := time.Now()
	reply, err := l.client.Auth().Token().RenewSelfWithContext(ctx, 0)
	if err != nil && status(err)/100 != 4 {
		return v.explain(err)
	}
	if err == nil && reply != nil && reply.Auth != nil {
		renewed := l.lasting(asked, reply.Auth)
		// Less than half a life means that the token is near its greatest age.
		if v.login.CompareAndSwap(l, renewed); renewed.ends.Sub(asked) > l.life/2 {
			return nil
		}
	}
	_, err = v.replace(ctx, l.id)
	return err
}

func (l login) lasting(from time.Time, auth *api.SecretAuth) *login {
	left := time.Duration(auth.LeaseDuration) * time.Second
	l.renewAt, l.ends = from.Add(left/3), from.Add(left)
	return &l
}

func (v *Vault) current(ctx context.Context) (*login, error) {
	l := v.login.Load()
	if l == nil {
		return v.replace(ctx, "")
	}
	if time.Now().After(l.ends) {
		return v.replace(ctx, l.id)
	}
	return l, nil
}

// replace returns another login than the spent one. Callers who come together share it.
func (v *Vault) replace(ctx context.Context, spent string) (*login, error) {
	select {
	case v.turn <- struct{}{}:
		defer func() { <-v.turn }()
	case <-ctx.Done():
		return nil, v.explain(ctx.Err())
	}
	if l := v.login.Load(); l != nil && l.id != spent {
		return l, nil
	}
	if time.Now().Before(v.retryAt) {
		return nil, v.failure
	}
	l, err := v.logIn(ctx)
	switch {
	case err == nil:
		v.login.Store(l)
	case errors.Is(err, ErrLoginRefused):
		v.failure, v.retryAt = err, time.Now().Add(pauseAfterRefusal)
	case !errors.Is(err, context.Canceled):
		v.failure, v.retryAt = err, time.Now().Add(pauseAfterOutage)
	}
	return l, err
}

func (v *Vault) logIn(ctx context.Context) (*login, error) {
	asked := time.Now()
	reply, err := v.anonymous.Logical().WriteWithContext(ctx, "auth/approle/login", map[string]any{
		"role_id": v.config.RoleID.Reveal(), "secret_id": v.config.SecretID.Reveal(),
	})
	if code := status(err); code == http.StatusBadRequest || code == http.StatusForbidden {
		return nil, &secretstore.Failure{Reason: "Vault refused " + v.config.Service + "'s login", Cause: fmt.Errorf("%w (%w)", ErrLoginRefused, errors.Unwrap(v.explain(err)))}
	} else if err != nil {
		return nil, v.explain(err)
	}
	if reply == nil || reply.Auth == nil || reply.Auth.LeaseDuration <= 0 {
		return nil, &secretstore.Failure{Reason: "Vault answered " + v.config.Service + "'s login without a token that expires"}
	}
	client, err := v.anonymous.Clone()
	if err != nil {
		return nil, err
	}
	client.SetToken(reply.Auth.ClientToken)
	return login{id: rand.Text(), client: client, life: time.Duration(reply.Auth.LeaseDuration) * time.Second}.lasting(asked, reply.Auth), nil
}

// call runs do, and again under a new login if the token was revoked.
func (v *Vault) call(ctx context.Context, do func(*login) error) error {
	l, err := v.current(ctx)
	if err != nil {
		return err
	}
	if err = do(l); status(err) != http.StatusForbidden {
		return v.explain(err)
	}
	// A path that the policy denies is no reason to drop a login, and its leases with it.
	if _, check := l.client.Auth().Token().LookupSelfWithContext(ctx); status(check) != http.StatusForbidden {
		return v.explain(err)
	}
	if l, err = v.replace(ctx, l.id); err != nil {
		return err
	}
	return v.explain(do(l))
}
