package secrets

import (
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/secretstore"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

func TestALeasedAWSKeyHasAllItsParts(t *testing.T) {
	signing := db.Secret{AwsRegion: "eu-west-1"}
	// Older Vaults call the session token security_token.
	for _, name := range []string{"session_token", "security_token"} {
		issued := secretstore.Issued{Fields: map[string]secretstore.Value{
			"access_key": secretstore.NewValue("AKIDEXAMPLE"), "secret_key": secretstore.NewValue("secret-access-key"), name: secretstore.NewValue("session"),
		}}
		got, err := pickCredential(issued, signing)
		if got.GetAwsAccessKeyId() != "AKIDEXAMPLE" || got.GetValue() != "secret-access-key" || got.GetAwsSessionToken() != "session" {
			t.Errorf("%s: %v, %v", name, got, err)
		}
	}
	if _, err := pickCredential(secretstore.Issued{}, signing); err == nil || !strings.Contains(err.Error(), "access_key") {
		t.Errorf("a reply without a key: %v", err)
	}
}
