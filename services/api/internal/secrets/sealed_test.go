package secrets_test

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/internal/secretstore/embedded"
	contract "github.com/glovebox-dev/glovebox/internal/secretstore/storetest"
	"github.com/glovebox-dev/glovebox/services/api/internal/secrets"
	"github.com/glovebox-dev/glovebox/services/api/internal/secrets/storetest"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEmbedded(t *testing.T) {
	database, key := storetest.NewDatabase(t), embedded.NewKey()
	store, err := embedded.New(secrets.SealedRows{DB: database.Store}, secretstore.NewValue(key))
	must(t, err)
	put := func(t *testing.T) secretstore.Ref {
		ref := contract.NewRef()
		must(t, store.Put(t.Context(), ref, secretstore.NewValue("token-12345")))
		return ref
	}
	fails := func(t *testing.T, store *embedded.Store, ref secretstore.Ref, reason string) {
		t.Helper()
		_, err := store.Get(t.Context(), ref)
		if failure, ok := errors.AsType[*secretstore.Failure](err); !ok || !strings.Contains(failure.Reason, reason) {
			t.Errorf("got %v, want %q", err, reason)
		}
	}

	t.Run("contract", func(t *testing.T) { contract.Run(t, store) })

	t.Run("the manual's format opens a value", func(t *testing.T) {
		ref := put(t)
		sealed, err := database.GetSecretValue(t.Context(), ref.Tenant, ref.Name, ref.Version)
		must(t, err)
		raw, _ := base64.StdEncoding.DecodeString(key)
		block, _ := aes.NewCipher(raw)
		gcm, _ := cipher.NewGCM(block)
		id := sha256.Sum256([]byte("glovebox secret key id\x00" + string(raw)))
		prefix := "\x01" + string(id[:8])
		text, err := gcm.Open(nil, sealed[9:21], sealed[21:], []byte(prefix+"acme/tickets/"+ref.Version))
		if string(sealed[:9]) != prefix || string(text) != "token-12345" {
			t.Errorf("%x opened as %q, %v", sealed, text, err)
		}
	})

	t.Run("another key is named", func(t *testing.T) {
		ref := put(t)
		other, err := embedded.New(secrets.SealedRows{DB: database.Store}, secretstore.NewValue(embedded.NewKey()))
		must(t, err)
		fails(t, other, ref, "restores that key")
		own, ownErr := store.Foreign(t.Context())
		foreign, err := other.Foreign(t.Context())
		must(t, errors.Join(ownErr, err))
		if own != 0 || int(foreign) != database.Count(t, "secret_values") {
			t.Errorf("%d values are foreign to their key, and %d to another", own, foreign)
		}
	})

	t.Run("a changed row does not open", func(t *testing.T) {
		for change, reason := range map[string]string{
			"tenant = 'other'": "altered", "name = 'other'": "altered", "version = 'other'": "altered",
			"sealed = set_byte(sealed, 25, get_byte(sealed, 25) # 1)": "altered",
			"sealed = substr(sealed, 1, 12)":                          "altered",
			"sealed = set_byte(sealed, 0, 2)":                         "format",
			"sealed = ''":                                             "format",
		} {
			ref := put(t)
			must(t, database.SQL.QueryRow(t.Context(), "UPDATE secret_values SET "+change+" WHERE version = $1 RETURNING tenant, name, version",
				ref.Version).Scan(&ref.Tenant, &ref.Name, &ref.Version))
			fails(t, store, ref, reason)
		}
	})
}

func TestAKeyOfAnotherFormIsRefused(t *testing.T) {
	for _, key := range []string{"", "a password", base64.StdEncoding.EncodeToString(make([]byte, 16))} {
		if _, err := embedded.New(nil, secretstore.NewValue(key)); err == nil || !strings.Contains(err.Error(), "32 random bytes") {
			t.Errorf("%q: %v", key, err)
		}
	}
}
