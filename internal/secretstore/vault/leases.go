package vault

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/internal/secretstore"
)

// leasePath ends the tenant's name with a character that no name has, or
// tenant `a` would have the paths of tenant `a-b`.
var leasePath = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_./-]*\{tenant\}[/_][A-Za-z0-9_./-]*$`)

func checkLeasePaths(paths []string) error {
	for _, path := range paths {
		if !leasePath.MatchString(path) {
			return fmt.Errorf("the lease path %q needs a fixed start, then {tenant}, then / or _ as in database/creds/{tenant}_", path)
		}
	}
	return nil
}

func (v *Vault) Permits(tenant, path string) error {
	if len(v.config.LeasePaths) == 0 {
		return errors.New("no path may be leased from; the operator gives some with --vault-lease-paths")
	}
	// Vault's client would resolve these, and so leave the tenant's paths.
	climbs := slices.Contains(strings.Split(path, "/"), "..")
	var starts []string
	for _, pattern := range v.config.LeasePaths {
		start := strings.Replace(pattern, "{tenant}", tenant, 1)
		if strings.HasPrefix(path, start) && !climbs {
			return nil
		}
		starts = append(starts, start)
	}
	return fmt.Errorf("this tenant leases only from paths that begin with %s", strings.Join(starts, " or "))
}

func (v *Vault) Issue(ctx context.Context, tenant, path string) (issued secretstore.Issued, err error) {
	// The operator may have narrowed the paths since the secret was put.
	if err := v.Permits(tenant, path); err != nil {
		return issued, &secretstore.Failure{Reason: err.Error()}
	}
	err = v.call(ctx, func(l *login) error {
		asked := time.Now()
		reply, err := l.client.Logical().ReadWithContext(ctx, path)
		if err != nil {
			return err
		}
		if reply == nil || reply.LeaseID == "" {
			return &secretstore.Failure{Reason: "Vault makes no leased credential at " + path}
		}
		issued = secretstore.Issued{
			LeaseID: reply.LeaseID, Login: l.id, Ends: l.bound(asked, reply.LeaseDuration), Renewable: reply.Renewable,
			Fields: map[string]secretstore.Value{},
		}
		for name, field := range reply.Data {
			if text, ok := field.(string); ok {
				issued.Fields[name] = secretstore.NewValue(text)
			}
		}
		return nil
	})
	return issued, err
}

// bound is when a lease ends: Vault revokes it with the token that took it.
func (l *login) bound(from time.Time, seconds int) time.Time {
	if ends := from.Add(time.Duration(seconds) * time.Second); ends.Before(l.ends) {
		return ends
	}
	return l.ends
}

func (v *Vault) Renew(ctx context.Context, leaseID, loginID string) (ends time.Time, err error) {
	err = v.call(ctx, func(l *login) error {
		if l.id != loginID {
			return &secretstore.Failure{Reason: "the login that took the lease has been replaced"}
		}
		asked := time.Now()
		// With the id in the path, Vault's policy can say which leases are the API's.
		reply, err := l.client.Logical().WriteWithContext(ctx, "sys/leases/renew/"+leaseID, nil)
		if err == nil && reply == nil {
			return &secretstore.Failure{Reason: "Vault's reply to a renewal was empty"}
		} else if err == nil {
			ends = l.bound(asked, reply.LeaseDuration)
		}
		return err
	})
	// Vault also answers 400 when the system behind it fails.
	if status(err) == http.StatusBadRequest && strings.Contains(err.Error(), "lease not found") {
		err = secretstore.ErrLeaseEnded
	}
	return ends, err
}

func (v *Vault) Revoke(ctx context.Context, leaseID string) error {
	return v.call(ctx, func(l *login) error {
		_, err := l.client.Logical().WriteWithContext(ctx, "sys/leases/revoke/"+leaseID, map[string]any{"sync": true})
		return err
	})
}
