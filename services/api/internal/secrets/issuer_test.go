package secrets

import (
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

func TestALeasedAWSKeyHasAllItsParts(t *testing.T) {
	signing := db.Secret{AwsRegion: "eu-west-1"}
	// Older Vaults call the session token security_token.
	for _, name := range []string{"session_token", "security_token"} {
		issued := Issued{Fields: map[string]Value{
			"access_key": NewValue("AKIDEXAMPLE"), "secret_key": NewValue("secret-access-key"), name: NewValue("session"),
		}}
		got, err := issued.credential(signing)
		if got.GetAwsAccessKeyId() != "AKIDEXAMPLE" || got.GetValue() != "secret-access-key" || got.GetAwsSessionToken() != "session" {
			t.Errorf("%s: %v, %v", name, got, err)
		}
	}
	if _, err := (Issued{}).credential(signing); err == nil || !strings.Contains(err.Error(), "access_key") {
		t.Errorf("a reply without a key: %v", err)
	}
}
