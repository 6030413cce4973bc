package cluster

import (
	"crypto/tls"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/serve"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/cluster/history"
	"github.com/glovebox-dev/glovebox/test/selfsigned"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// lease is the least under which a paused replica of the API costs no host.
const lease = 10 * time.Second

// cluster is a cell, set up as docs/cluster.md says. Each part has a machine of its own, but a host's two share one.
type cluster struct {
	home, bin string
	network   *network
	record    *recorder
	parts     []*part
	hosts     []*host
	// apis and tools are what clients call, with a certificate that they also trust for the origin.
	apis, tools []*replica
	public      selfsigned.Certificate
	operator    *glovebox.Client
	auditKey    string
}

type host struct {
	id            string
	agent, egress *part
	// disk is a small file system, and the host agent's data folder.
	disk string
}

func startCluster(t *testing.T) *cluster {
	c := &cluster{home: os.Getenv(homeEnv), record: &recorder{history: history.History{Lease: lease}}}
	var err error
	c.bin, err = stack.Binary()
	stack.Check(t, err)
	c.network = newNetwork(t, c.path("machines"))
	t.Cleanup(func() {
		for _, p := range c.parts {
			if p.process != nil {
				p.kill()
			}
		}
	})
	replicas := map[string]int{"postgres": 1, "vault": 1, "nats": 3, "scheduler": 2, "gate": 2, "ledger": 2, "api": 2, "tools": 2, "host": 3}
	for _, service := range []string{"postgres", "vault", "nats", "scheduler", "gate", "ledger", "api", "tools", "host"} {
		for i := range replicas[service] {
			c.network.add(t, fmt.Sprint(service, "-", i+1))
		}
	}
	names := []string{shop}
	for _, m := range c.network.machines {
		names = append(names, m.address)
	}
	c.public = selfsigned.New(t, names...)
	cell, certificate, key := c.path("cell"), c.write(t, "public.pem", c.public.PEM), c.write(t, "public.key", c.public.KeyPEM)
	feed(t, "", c.bin, "cluster", "init", cell)

	origin := startOrigin(t, c.public.TLS, c.record)
	outbound := []string{"--egress-ca", certificate}
	for _, name := range []string{"sessions", "residents", "agents"} {
		outbound = append(outbound, "--egress-route", shop+":443="+origin+"@"+name)
	}
	service := func(name string, flags func(m *machine) []string, env ...string) (parts []*part) {
		for _, m := range c.machines(name) {
			parts = append(parts, c.serve(m.name, m, name, filepath.Join(cell, name), env, flags(m)))
		}
		return parts
	}
	start(t, service("nats", func(m *machine) []string {
		return []string{"--name", m.name, "--data", c.path(m.name), "--listen", m.at(4222), "--cluster-listen", m.at(6222), "--routes", c.addresses("nats", 6222)}
	})...)
	database, vault := c.startPostgres(t), c.startVault(t)
	feed(t, "", "env", database("ledger_owner", "ledger"), c.bin, "serve", "ledger-setup")

	nats, apiRole, toolsRole := "--nats="+c.addresses("nats", 4222), vault.NewRole(t, nil), vault.NewToolsRole(t)
	public := func(address string, more ...string) []string {
		return append([]string{"--listen", address, "--tls-cert", certificate, "--tls-key", key, "--vault-address", vault.Address, "--vault-ca", vault.CAFile}, more...)
	}
	control := service("scheduler", func(m *machine) []string { return []string{nats, "--listen", m.at(7581)} })
	control = append(control, service("gate", func(m *machine) []string {
		return []string{nats, "--listen", m.at(7584), "--approval-timeout", "20s"}
	}, database("gate", "gate"))...)
	control = append(control, service("ledger", func(m *machine) []string { return []string{nats, "--listen", m.at(7585)} }, database("ledger", "ledger"))...)
	var urls []string
	control = append(control, service("api", func(m *machine) []string {
		c.apis, urls = append(c.apis, &replica{name: m.name, url: "https://" + m.at(7580), plain: c.newHTTPClient()}), append(urls, "https://"+m.at(7580))
		return public(m.at(7580), nats, "--peer-listen", m.at(7583), "--data", c.path("buckets"), "--preview-listen", m.at(7600), "--host-lease", lease.String(),
			"--scheduler", c.addresses("scheduler", 7581), "--gate", c.addresses("gate", 7584), "--ledger", c.addresses("ledger", 7585))
	}, database("api", "api"), serve.VaultRoleIDEnv+"="+apiRole.ID, serve.VaultSecretIDEnv+"="+apiRole.SecretID)...)
	control = append(control, service("tools", func(m *machine) []string {
		c.tools = append(c.tools, &replica{name: m.name, url: "https://" + m.at(7590)})
		return append(public(m.at(7590), "--api-url", strings.Join(urls, ","), "--api-ca", certificate), outbound...)
	}, database("tools", "tools"), serve.ToolsVaultRoleIDEnv+"="+toolsRole.ID, serve.ToolsVaultSecretIDEnv+"="+toolsRole.SecretID)...)
	start(t, control...)

	operatorKey, err := os.ReadFile(filepath.Join(cell, "api", "operator.key"))
	stack.Check(t, err)
	c.operator = c.logins(t, c.apis, strings.TrimSpace(string(operatorKey)))[0].Client
	var egresses, agents []*part
	for _, m := range c.machines("host") {
		h := c.join(t, m, nats, outbound)
		c.hosts, egresses, agents = append(c.hosts, h), append(egresses, h.egress), append(agents, h.agent)
		c.record.history.Hosts = append(c.record.history.Hosts, h.id)
	}
	start(t, egresses...)
	start(t, agents...)
	for _, r := range append(c.apis, c.tools...) {
		c.record.history.Replicas = append(c.record.history.Replicas, r.name)
	}
	stack.Eventually(t, func() error {
		key, err := c.operator.Audit.GetAuditKey(t.Context(), &v1.GetAuditKeyRequest{})
		c.auditKey = key.GetKey()
		return err
	})
	return c
}

// join trades a token for a host's identity, and returns the host with its services yet to start.
func (c *cluster) join(t *testing.T, m *machine, nats string, outbound []string) *host {
	h := &host{id: hostPrefix(c.home) + m.name, disk: c.path(m.name, "disk")}
	token, err := c.operator.Fleet.CreateHostToken(t.Context(), &v1.CreateHostTokenRequest{})
	stack.Check(t, err)
	identity, api, socket := c.path(m.name, "identity"), "--api="+c.addresses("api", 7583), "unix:"+c.path(m.name, "egress.sock")
	stack.Check(t, os.MkdirAll(h.disk, 0o755))
	stack.Check(t, syscall.Mount("tmpfs", h.disk, "tmpfs", 0, "size=32m,mode=755"))
	feed(t, token.Token, m.inside(c.bin, "join", api, "--token-file", "-", "--identity", identity, "--host-id", h.id)...)

	h.egress = c.serve(strings.Replace(m.name, "host", "egress", 1), m, "egress", identity, nil,
		append([]string{api, "--listen", socket, "--data", c.path(m.name, "egress")}, outbound...))
	h.agent = c.serve(strings.Replace(m.name, "host", "hostagent", 1), m, "hostagent", identity, nil, []string{
		api, nats, "--egress", socket, "--listen", m.at(7582), "--data", h.disk, "--cache", serve.DefaultCache(), "--isolations", "process", "--pool-min", "1", "--pool-max", "2",
	})
	h.egress.host, h.agent.host = h.id, h.id
	return h
}

// serve adds a `glovebox serve`.
func (c *cluster) serve(name string, m *machine, service, identity string, env, flags []string) *part {
	return c.add(&part{name: name, machine: m, env: env, readyText: "msg=ready", args: append([]string{c.bin, "serve", service, "--identity", identity}, flags...)})
}

func (c *cluster) add(p *part) *part {
	p.logPath = filepath.Join(c.home, p.name+".log")
	c.parts = append(c.parts, p)
	return p
}

func (c *cluster) machines(service string) (found []*machine) {
	for _, m := range c.network.machines {
		if strings.HasPrefix(m.name, service+"-") {
			found = append(found, m)
		}
	}
	return found
}

func (c *cluster) addresses(service string, port int) string {
	var list []string
	for _, m := range c.machines(service) {
		list = append(list, m.at(port))
	}
	return strings.Join(list, ",")
}

// path is in the folder that goes even after a failure.
func (c *cluster) path(names ...string) string {
	return filepath.Join(c.home, "data", filepath.Join(names...))
}

func (c *cluster) write(t *testing.T, name string, content []byte) string {
	stack.Check(t, os.WriteFile(c.path(name), content, 0o600))
	return c.path(name)
}

func (c *cluster) newHTTPClient() *http.Client {
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: c.public.Roots}, ForceAttemptHTTP2: true}}
}

func (c *cluster) logins(t *testing.T, replicas []*replica, key string) (logins []login) {
	for _, r := range replicas {
		options := glovebox.Options{URL: r.url, Key: key, RetryFor: -1, HTTPClient: c.newHTTPClient()}
		api, err := glovebox.New(options)
		stack.Check(t, err)
		tools, err := glovebox.NewTools(options)
		stack.Check(t, err)
		logins = append(logins, login{r, api, tools})
	}
	return logins
}
