package credentials

import (
	"crypto/rand"
	"errors"
	"os"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/postgres"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/internal/secretstore/embedded"
	"github.com/glovebox-dev/glovebox/internal/secretstore/storetest"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
	"github.com/glovebox-dev/glovebox/services/tools/internal/store"
	"github.com/glovebox-dev/glovebox/test/stack"
)

var must = stack.Check

func TestCredentials(t *testing.T) {
	dir, err := os.MkdirTemp("", "pg") // A test's own folder is too long for a socket's path.
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	cluster, err := postgres.Start(t.Context(), postgres.Config{DataDir: dir + "/data", SocketDir: dir + "/s"})
	must(t, err)
	t.Cleanup(func() { must(t, cluster.Stop()) })
	url, err := cluster.Database(t.Context(), "tools")
	must(t, err)
	s := &Service{}
	s.DB, err = store.Open(t.Context(), url)
	must(t, err)
	t.Cleanup(s.DB.Close)
	s.Values, err = embedded.New(SealedRows{s.DB}, secretstore.NewValue(embedded.NewKey()))
	must(t, err)

	t.Run("the embedded store keeps the contract", func(t *testing.T) { storetest.Run(t, s.Values) })

	t.Run("a value goes only to its tenant, its hosts and the version that was described", func(t *testing.T) {
		ctx := t.Context()
		put := func() (Credential, string) {
			value := rand.Text()
			row, err := rowOf("acme", &toolsv1.PutCredentialRequest{Name: "tickets", Value: value, Hosts: []string{"api.tickets.example", "*.files.example"}})
			must(t, err)
			row.Store = s.Values.Name()
			_, err = s.DB.PutCredential(ctx, row)
			must(t, errors.Join(err, s.write(ctx, row, secretstore.NewValue(value))))
			c, err := s.Describe(ctx, "acme", "tickets")
			must(t, err)
			return c, value
		}
		old, _ := put()
		current, value := put()
		widened := current
		widened.Hosts = []string{"*"}
		for _, c := range []struct {
			tenant     string
			credential Credential
			host       string
			refusal    call.Code
		}{
			{"acme", current, "api.tickets.example", ""},
			{"acme", current, "API.Tickets.example.", ""},
			{"acme", current, "a.b.files.example", ""},
			{"acme", current, "files.example", call.Denied},
			{"acme", current, "myfiles.example", call.Denied},
			{"acme", current, "*.files.example", call.Denied},
			{"acme", current, "other.example/.files.example", call.Denied},
			{"acme", current, "api.tickets.example.other.example", call.Denied},
			{"acme", current, "", call.Denied},
			{"acme", widened, "other.example", call.Denied},
			{"other", current, "api.tickets.example", call.Denied},
			{"acme", old, "api.tickets.example", call.Unavailable},
		} {
			got, err := s.ValueFor(ctx, c.tenant, c.credential, c.host)
			if c.refusal == "" && got.Reveal() != value || c.refusal != "" && (err == nil || call.Explain(err).Code != c.refusal || got.Reveal() != "") {
				t.Errorf("%s, for %q: got %v, want %q", c.tenant, c.host, err, c.refusal)
			}
		}
	})
}
