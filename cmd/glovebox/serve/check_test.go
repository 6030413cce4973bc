package serve

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCheckFindsABadValueAndItsLine(t *testing.T) {
	t.Setenv(NATSURLEnv, "")
	for _, c := range []struct{ service, file, want string }{
		{"api", "listen: :https\npeer-listen: unix:/run/p\nscheduler: [a.example:7581, 'unix:s']", "<nil>"},
		{"api", "listen: 7580", "line 1: --listen"},
		{"api", "listen: unix:/run/api", "line 1: --listen"},
		{"api", "peer-listen: :75830", "line 1: --peer-listen"},
		{"api", "gate: a.example:7584\nledger: [a.example:7585, b.example]", "line 2: pass --ledger"},
		{"api", "tools-url: tools.example", "line 1: --tools-url"},
		{"scheduler", "identity: cell\nnats: [a.example:4222]", "<nil>"},
		{"scheduler", "identity: cell\nnats: [a.example]", "line 2: --nats"},
		{"gate", "nats: a.example:4222", "line 1: --nats needs --identity"},
		{"gate", "identity: cell\npeer-ca: ca.pem", "not both"},
		{"ledger", "metrics-listen: 9585", "line 1: --metrics-listen"},
		{"tools", "api-url: [https://a.example, http://b.example]", "line 1: --api-url must be https"},
		{"tools", "tls-cert: tls.pem", "line 1: pass both"},
		{"nats", "identity: cell\nname: one\nroutes: a.example", "line 3: --routes"},
		{"nats", "identity: cell\nroutes: a.example:6222", "line 2: --routes needs --name"},
		{"egress", "listen: 127.0.0.1:1", "line 1: --listen must be a Unix socket"},
		{"hostagent", "egress: /run/egress.sock", "line 1: --egress"},
		{"hostagent", "host-id: a.b\nadvertise: 0.0.0.0:7582", "line 2: pass --advertise"},
		{"egress", "host-id: a.b", "line 1: --host-id"},
	} {
		path := filepath.Join(t.TempDir(), "config.yaml")
		if err := os.WriteFile(path, []byte(c.file), 0o600); err != nil {
			t.Fatal(err)
		}
		cmd := Command()
		cmd.SilenceErrors, cmd.SilenceUsage = true, true
		cmd.SetArgs([]string{c.service, "--config", path, "--check"})
		if err := cmd.Execute(); !strings.Contains(fmt.Sprint(err), c.want) {
			t.Errorf("%s with %q gave %v, want %q", c.service, c.file, err, c.want)
		}
	}
}
