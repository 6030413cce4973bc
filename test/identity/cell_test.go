// Package identity follows docs/cluster.md: it makes a cell, and has hosts join it, renew and leave.
package identity

import (
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
	"github.com/glovebox-dev/glovebox/internal/identity"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// cell has three NATS servers, two replicas of the API, and one of each other service.
type cell struct {
	*stack.Stack
	// dir is that of `cluster init`.
	dir string
	// net starts the cell's own addresses on loopback, at which it can take the usual ports.
	net      string
	nats     string
	database string // the API's
	peers    []string
	apis     []*stack.Service
	services map[string]*stack.Service
	// metrics are the addresses of each service's metrics ports.
	metrics map[string][]string
}

func startCell(t *testing.T) *cell {
	c := &cell{
		Stack: stack.Prepare(t), dir: filepath.Join(t.TempDir(), "cell"),
		net: fmt.Sprintf("127.%d.%d.", 1+rand.N(250), rand.N(250)), services: map[string]*stack.Service{}, metrics: map[string][]string{},
	}
	outside := stack.StartOutside(t)
	c.ok(t, "cluster", "init", c.dir)
	members := func(port string) string { return fmt.Sprintf("%[1]s1:%[2]s,%[1]s2:%[2]s,%[1]s3:%[2]s", c.net, port) }
	c.nats = members("4222")
	serve := func(name, databaseURL string, args ...string) string {
		c.services[name] = c.Serve(t, []string{"GLOVEBOX_DATABASE_URL=" + databaseURL}, append([]string{name, "--identity", filepath.Join(c.dir, name), c.metricsFlag(t, name)}, args...)...)
		return c.services[name].Address
	}
	for _, n := range []string{"1", "2", "3"} {
		serve("nats", "", "--name", "nats-"+n, "--data", stack.PublicDir(t)+"/nats", "--run-as", "1879048199",
			"--listen", c.net+n+":4222", "--cluster-listen", c.net+n+":6222", "--routes", members("6222"))
	}
	onBus := []string{"--nats", c.nats, "--listen", "127.0.0.1:0"}
	scheduler, gate := serve("scheduler", "", onBus...), serve("gate", outside.Database(t, "gate"), onBus...)
	ledger := serve("ledger", c.PrepareLedger(t, outside), onBus...)
	data := t.TempDir()
	c.database = outside.Database(t, "api")
	for _, n := range []string{"1", "2"} {
		c.peers = append(c.peers, c.net+n+":7583")
		c.URL = "http://" + serve("api", c.database, append(onBus, "--peer-listen", c.net+n+":7583", "--data", data,
			"--preview-listen", "127.0.0.1:0", "--scheduler", scheduler, "--gate", gate, "--ledger", ledger)...)
		c.apis = append(c.apis, c.services["api"])
	}
	serve("tools", outside.Database(t, "tools"), "--listen", "127.0.0.1:0", "--api-url", c.URL)
	c.Key = strings.TrimSpace(string(stack.Must(os.ReadFile(c.dir + "/api/operator.key"))(t)))
	c.Client = c.ClientFor(t, c.Key)
	return c
}

// restartAPI also points the clients at that replica.
func (c *cell) restartAPI(t *testing.T, replica int, flags ...string) {
	api := c.apis[replica]
	api.Stop(t)
	api.Start(t, flags...)
	c.URL = "http://" + api.Address
	c.Client = c.ClientFor(t, c.Key)
}

// cli runs a command as the operator.
func (c *cell) cli(t *testing.T, stdin string, args ...string) stack.Result {
	t.Helper()
	cmd := c.Command(t, args...)
	cmd.Env, cmd.Stdin = append(cmd.Env, "GLOVEBOX_URL="+c.URL, "GLOVEBOX_KEY="+c.Key), strings.NewReader(stdin)
	return stack.Run(t, cmd)
}

func (c *cell) ok(t *testing.T, args ...string) string {
	t.Helper()
	return succeeds(t, c.cli(t, "", args...))
}

func succeeds(t *testing.T, result stack.Result) string {
	t.Helper()
	if result.Code != 0 {
		t.Fatalf("%+v", result)
	}
	return strings.TrimSpace(result.Stdout)
}

func fails(t *testing.T, result stack.Result, phrases ...string) {
	t.Helper()
	if result.Code == 0 {
		t.Fatalf("it worked: %+v", result)
	}
	stack.Contains(t, result.Stderr, phrases...)
}

func (c *cell) join(t *testing.T, token, id, folder string) stack.Result {
	t.Helper()
	return c.cli(t, token, "join", "--api", strings.Join(c.peers, ","), "--token-file", "-", "--identity", folder, "--host-id", id)
}

// joined returns the folder of a new host.
func (c *cell) joined(t *testing.T, id string) string {
	t.Helper()
	folder := filepath.Join(t.TempDir(), "identity")
	succeeds(t, c.join(t, c.ok(t, "host", "token"), id, folder))
	return folder
}

func read(t *testing.T, folder string) identity.Bundle {
	t.Helper()
	return stack.Must(identity.Read(filepath.Join(folder, identity.File)))(t)
}

// newHome returns where a host keeps its things, of which it must leave none behind.
func newHome(t *testing.T) instance.Instance {
	home := stack.Must(instance.At(stack.PublicDir(t)))(t)
	t.Cleanup(func() {
		stack.Check(t, os.Remove(home.RunDir()))
		stack.Check(t, stack.NoLeftovers(home.HostID, home.Data))
	})
	return home
}

// startHost returns the address of the host agent, once the API lists it.
func (c *cell) startHost(t *testing.T, home instance.Instance, folder string) string {
	t.Helper()
	socket, both := "unix:"+home.DataPath("egress.sock"), []string{"--identity", folder, "--api", strings.Join(c.peers, ",")}
	c.Serve(t, nil, append([]string{"egress", "--listen", socket, "--data", home.DataPath("egress"), "--run-as", "1879048195", c.metricsFlag(t, "egress")}, both...)...)
	agent := c.Serve(t, nil, append([]string{
		"hostagent", "--nats", c.nats, "--listen", "127.0.0.1:0", "--egress", socket, "--data", home.DataPath("host"), "--pool-min=-1",
		c.metricsFlag(t, "hostagent"),
	}, both...)...)
	stack.Eventually(t, func() error {
		_, err := c.FindHost(t, home.HostID)
		return err
	})
	return agent.Address
}
