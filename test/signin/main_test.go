// Package signin tests how browsers are let in, against real instances and a real OpenID provider.
package signin

import (
	"context"
	"crypto/rand"
	"fmt"
	"slices"
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/oidctest"
	"github.com/glovebox-dev/glovebox/test/stack"
)

var provider = oidctest.Shared()

func TestMain(m *testing.M) { stack.Main(m, provider.Flags()...) }

func patient(t testing.TB) context.Context {
	ctx, cancel := context.WithTimeout(t.Context(), stack.Patience)
	t.Cleanup(cancel)
	return ctx
}

func newName() string { return strings.ToLower(rand.Text()[:12]) }

// logged waits for an entry of the audit log with these pairs of details.
func logged(t testing.TB, client *glovebox.Client, kind string, details ...string) {
	t.Helper()
	stack.Eventually(t, func() error {
		entries := stack.All(t, client.ListEntries(t.Context(), glovebox.EntryFilter{Type: kind}))
		for pair := range slices.Chunk(details, 2) {
			entries = slices.DeleteFunc(entries, func(entry *v1.Entry) bool { return entry.Details[pair[0]] != pair[1] })
		}
		if len(entries) == 0 {
			return fmt.Errorf("no %s has %q", kind, details)
		}
		return nil
	})
}
