package up

import (
	"crypto/tls"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/rpc"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// serveAll runs a command through services that run alone, and returns the addresses at which they serve the API.
func serveAll(t *testing.T, listen func(service string) string, peerFlags ...string) []string {
	t.Helper()
	s := stack.Prepare(t)
	outside := stack.StartOutside(t)
	key := succeeds(t, s.CLI(t, "serve", "new-key"))
	keyFile := s.DataPath("key")
	must(t, os.WriteFile(keyFile, []byte(key), 0o600))
	env := []string{"GLOVEBOX_NATS_URL=" + outside.NATSURL}
	start := func(env []string, args ...string) string {
		return s.Serve(t, env, append(args, peerFlags...)...).Address
	}

	t.Cleanup(func() { must(t, os.Remove(s.RunDir())) })
	scheduler := start(env, "scheduler", "--listen", listen("scheduler"), "--api-name", "localhost")
	ledger := start(append(env, "GLOVEBOX_DATABASE_URL="+s.PrepareLedger(t, outside)), "ledger", "--listen", listen("ledger"), "--api-name", "localhost", "--data", t.TempDir())
	gate := start(append(env, "GLOVEBOX_DATABASE_URL="+outside.Database(t, "gate")), "gate", "--listen", listen("gate"), "--api-name", "localhost")
	api := start(append(env, "GLOVEBOX_DATABASE_URL="+outside.Database(t, "api")),
		"api", "--data", t.TempDir(), "--listen", "127.0.0.1:0", "--scheduler", scheduler, "--gate", gate, "--ledger", ledger, "--operator-key-file", keyFile)
	// Started last, so that the API hears the heartbeat by which the scheduler places the run.
	host := start(env, "hostagent", "--listen", listen("host"), "--api-name", "localhost", "--host-id", s.HostID, "--data", s.DataPath("host"))

	client, err := glovebox.New(glovebox.Options{URL: "http://" + api, Key: strings.TrimSpace(key)})
	must(t, err)
	defer client.Close()
	answers(t, client)
	hosts, err := client.Fleet.ListHosts(t.Context(), &gloveboxv1.ListHostsRequest{})
	if err != nil || len(hosts.Items) != 1 || hosts.Items[0].Id != s.HostID {
		t.Errorf("hosts: %v, %v", hosts, err)
	}
	_, err = client.Approvals.ListApprovals(t.Context(), &gloveboxv1.ListApprovalsRequest{})
	must(t, err)
	_, err = client.Audit.GetCheckpoint(t.Context(), &gloveboxv1.GetCheckpointRequest{})
	must(t, err)
	return []string{scheduler, gate, ledger, host}
}

func TestServicesRunAloneOverUnixSockets(t *testing.T) {
	dir := publicDir(t)
	serveAll(t, func(service string) string { return "unix:" + dir + "/" + service })
}

func TestServicesRunAloneOverMutualTLS(t *testing.T) {
	cert, key := newIdentity(t)
	addresses := serveAll(t, func(string) string { return "127.0.0.1:0" }, "--peer-cert", cert, "--peer-key", key, "--peer-ca", cert)

	peer, err := rpc.MutualTLS(cert, key, cert)
	must(t, err)
	otherCert, otherKey := newIdentity(t)
	other, err := rpc.MutualTLS(otherCert, otherKey, cert)
	must(t, err)
	// Left to itself, a client withholds a certificate that the server's authority did not sign.
	other.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &other.Certificates[0], nil }
	for _, address := range addresses {
		for name, config := range map[string]*tls.Config{"peer": peer, "outsider": other, "anonymous": {RootCAs: peer.RootCAs}} {
			client := rpc.Client(address, config)
			request, _ := http.NewRequestWithContext(t.Context(), http.MethodGet, rpc.BaseURL, nil)
			reply, err := client.Do(request)
			if err == nil {
				err = reply.Body.Close()
			}
			client.CloseIdleConnections()
			if (err == nil) != (name == "peer") {
				t.Errorf("%s calling %s: %v", name, address, err)
			}
		}
	}
}

func TestServeSaysWhatItLacks(t *testing.T) {
	s := stack.Prepare(t)
	const nats = "GLOVEBOX_NATS_URL=nats://127.0.0.1:1"
	for _, c := range []struct{ env, args, want string }{
		{"GLOVEBOX_NATS_URL=", "scheduler --listen 127.0.0.1:0", "set GLOVEBOX_NATS_URL or pass --nats-url-file"},
		{nats, "scheduler", "--listen"},
		{nats, "scheduler --listen 127.0.0.1:0", "needs --peer-cert"},
		{nats, "scheduler --listen 127.0.0.1:0 --peer-cert only", "needs all of"},
		{nats, "api", "--scheduler"},
		{nats, "api --scheduler 127.0.0.1:1", "needs --peer-cert"},
		{nats, "api --scheduler unix:" + s.DataPath("none"), "--gate"},
		{nats, "api --ledger unix:none --gate unix:" + s.DataPath("none") + " --scheduler unix:" + s.DataPath("none"), "GLOVEBOX_DATABASE_URL"},
		{nats, "gate", "GLOVEBOX_DATABASE_URL"},
		{nats, "gate --approval-timeout 0", "--approval-timeout"},
		{nats, "hostagent --host-id a.b", "--host-id"},
		{nats, "ledger", "GLOVEBOX_DATABASE_URL"},
		{nats, "ledger-setup", "GLOVEBOX_DATABASE_URL"},
		{nats, "tools", "--api-url"},
		{nats, "tools --api-url http://api.example", "must be https"},
		{nats, "tools --api-url https://api.example", "GLOVEBOX_TOOLS_TOKEN"},
		{"GLOVEBOX_TOOLS_TOKEN=short", "tools --api-url https://api.example", "at least 24"},
		{nats, "gateway", "gateway"},
	} {
		cmd := s.Command(t, append([]string{"serve"}, strings.Fields(c.args)...)...)
		cmd.Env = []string{c.env}
		fails(t, stack.Run(t, cmd), c.want)
	}
}
