package vault_test

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/internal/secretstore/storetest"
	"github.com/glovebox-dev/glovebox/internal/secretstore/vault"
	"github.com/glovebox-dev/glovebox/test/stack"
	"github.com/glovebox-dev/glovebox/test/vaulttest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func failsWith(t *testing.T, err error, reason string) {
	t.Helper()
	if failure, ok := errors.AsType[*secretstore.Failure](err); !ok || !strings.Contains(failure.Reason, reason) || strings.Contains(failure.Reason, "127.0.0.1") {
		t.Errorf("got %v, want %q", err, reason)
	}
}

func open(t *testing.T, server *vaulttest.Server, role vaulttest.Role) *vault.Vault {
	t.Helper()
	v, err := vault.New(vault.Config{
		Address: server.Address, Roots: server.Roots, RoleID: secretstore.NewValue(role.ID), SecretID: secretstore.NewValue(role.SecretID),
		Mount: "sandbox", Service: "the API", LeasePaths: []string{"denied/{tenant}/", "sandbox/data/{tenant}/"},
	})
	must(t, err)
	var running sync.WaitGroup
	running.Go(func() { v.Run(t.Context()) })
	t.Cleanup(running.Wait)
	return v
}

// reader puts a value, and returns a function that reads it.
func reader(t *testing.T, v *vault.Vault) func() error {
	ref := storetest.NewRef()
	must(t, v.Put(t.Context(), ref, secretstore.NewValue("token-12345")))
	return func() error {
		value, err := v.Get(t.Context(), ref)
		if err == nil && value.Reveal() != "token-12345" {
			return fmt.Errorf("read %q", value.Reveal())
		}
		return err
	}
}

func TestVault(t *testing.T) {
	server := vaulttest.Start(t)

	t.Run("contract", func(t *testing.T) { storetest.Run(t, open(t, server, server.NewRole(t, nil))) })

	t.Run("a deletion leaves no version to restore", func(t *testing.T) {
		v, ref := open(t, server, server.NewRole(t, nil)), secretstore.Ref{Tenant: "gone", Name: "a", Version: "b"}
		must(t, v.Put(t.Context(), ref, secretstore.NewValue("token-12345")))
		before := server.Keys(t, "sandbox/metadata/gone/a")
		must(t, v.Delete(t.Context(), ref))
		if after := server.Keys(t, "sandbox/metadata/gone/a"); len(before) != 1 || len(after) != 0 {
			t.Errorf("Vault listed %v, then %v", before, after)
		}
	})

	t.Run("a token is renewed, then replaced before its greatest age", func(t *testing.T) {
		v := open(t, server, server.NewRole(t, map[string]any{"token_ttl": "5s", "token_max_ttl": "12s"}))
		read := reader(t, v)
		first, began := v.Login(), time.Now()
		// No call is made meanwhile, so only the loop can do either.
		stack.Eventually(t, func() error {
			if v.Login() == first {
				return errors.New("the login is the first one")
			}
			return nil
		})
		if lasted := time.Since(began); lasted < 6*time.Second || lasted > 12*time.Second {
			t.Errorf("the first login served for %v", lasted)
		}
		must(t, read())
	})

	t.Run("a revoked token is replaced at once", func(t *testing.T) {
		v := open(t, server, server.NewRole(t, nil))
		read := reader(t, v)
		first := v.Login()
		server.Write(t, "sys/leases/revoke-prefix/auth/approle/login", nil)
		must(t, read())
		if v.Login() == first {
			t.Error("the login is the revoked one")
		}
	})

	t.Run("a path that gives no lease costs no login", func(t *testing.T) {
		v, ref := open(t, server, server.NewRole(t, nil)), storetest.NewRef()
		must(t, v.Put(t.Context(), ref, secretstore.NewValue("token-12345")))
		first := v.Login()
		for path, reason := range map[string]string{
			"denied/acme/a": "policy", "sandbox/data/acme/tickets/" + ref.Version: "no leased credential", "denied/other/a": "only from paths",
		} {
			_, err := v.Issue(t.Context(), "acme", path)
			failsWith(t, err, reason)
		}
		if v.Login() != first {
			t.Error("the login changed")
		}
	})

	t.Run("a refused login is told apart, and not repeated", func(t *testing.T) {
		role := server.NewRole(t, nil)
		wrong := role
		wrong.SecretID = "not-the-secret-id"
		v := open(t, server, wrong)
		for range 10 {
			if err := v.Connect(t.Context()); !errors.Is(err, vault.ErrLoginRefused) || strings.Contains(err.Error(), wrong.SecretID) {
				t.Fatal(err)
			}
		}
		must(t, open(t, server, role).Connect(t.Context())) // Five refusals would have locked the role out.
	})

	t.Run("an unknown authority is refused", func(t *testing.T) {
		stranger := *server
		stranger.Roots = nil
		err := open(t, &stranger, server.NewRole(t, nil)).Connect(t.Context())
		if failsWith(t, err, "cannot be reached"); !strings.Contains(fmt.Sprint(err), "certificate") {
			t.Error(err)
		}
	})

	t.Run("an outage is named, and outlived", func(t *testing.T) {
		read := reader(t, open(t, server, server.NewRole(t, nil)))
		must(t, server.Root.Sys().Seal())
		failsWith(t, read(), "sealed")
		server.Unseal(t)
		stack.Eventually(t, read)

		v := open(t, server, server.NewRole(t, nil))
		must(t, v.Connect(t.Context()))
		must(t, server.Process.Kill())
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		_, err := v.Get(ctx, storetest.NewRef())
		failsWith(t, err, "cannot be reached")
	})
}

func TestATenantLeasesOnlyFromItsOwnPaths(t *testing.T) {
	v, err := vault.New(vault.Config{Address: "https://vault.example", LeasePaths: []string{"database/creds/{tenant}_", "aws-{tenant}/"}})
	must(t, err)
	for path, want := range map[string]bool{
		"database/creds/a_reports": true, "aws-a/creds/deploy": true,
		"database/creds/a-b_reports": false, "database/creds/a": false, "aws-a-b/creds/deploy": false,
		"aws-a/../aws-b/creds/deploy": false, "sandbox/data/a/tickets": false, "x/database/creds/a_reports": false,
	} {
		if err := v.Permits("a", path); (err == nil) != want {
			t.Errorf("%s: %v", path, err)
		}
	}
}

func TestBadSettingsAreRefused(t *testing.T) {
	for address, reason := range map[string]string{
		"vault.example:8200": "a URL", "https://me:pw@vault.example": "without a login", "http://vault.example": "https", "ftp://127.0.0.1": "https",
	} {
		if _, err := vault.New(vault.Config{Address: address}); err == nil || !strings.Contains(err.Error(), reason) {
			t.Errorf("%s: %v", address, err)
		}
	}
	for _, path := range []string{"database/creds/", "database/creds/{tenant}", "database/creds/{tenant}-", "{tenant}/"} {
		if _, err := vault.New(vault.Config{Address: "http://127.0.0.1:8200", LeasePaths: []string{path}}); err == nil || !strings.Contains(err.Error(), "{tenant}") {
			t.Errorf("%s: %v", path, err)
		}
	}
}
