package serve

import (
	"errors"
	"fmt"
	"strings"
	"testing"
)

func TestConsoleFlagsAreChecked(t *testing.T) {
	const client = " --oidc-client-id=glovebox"
	for args, want := range map[string]string{
		"--oidc-issuer=https://id.example/realms/corp" + client:                      "<nil>",
		"--oidc-issuer=http://127.0.0.1:5556" + client:                               "<nil>",
		"--oidc-issuer=http://id.example" + client:                                   "https URL",
		"--oidc-issuer=https://id.example/.well-known/openid-configuration" + client: "without /.well-known",
		"--oidc-issuer=https://id.example":                                           "needs --oidc-client-id",
		"--oidc-operator-group=ops":                                                  "--oidc-issuer is missing",
		"--console-url=https://glovebox.example/":                                    "<nil>",
		"--console-url=https://glovebox.example/console":                             "without a path",
		"--console-url=glovebox.example":                                             "--console-url must be",
		"--console-ttl=1s":                                                           "--console-ttl must be between",
		"--console-idle=-1h":                                                         "--console-idle must be between",
	} {
		var settings APISettings
		if err := errors.Join(settings.Flags().Parse(strings.Fields(args)), settings.Check()); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s gave %v, want %q", args, err, want)
		}
	}
}
