package cluster

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// outside is the bridge's own address, which the clients and the origin have. No partition cuts them off.
const outside = "192.0.2.1"

const firewall = `table bridge faults {
	set cut { type ifname . ifname; }
	chain forward { type filter hook forward priority 0; iifname . oifname @cut drop; }
}
`

// network is a bridge, with a machine at each of its ports.
type network struct {
	dir      string
	machines []*machine
}

// machine is a network namespace. Its port on the bridge has its name.
type machine struct{ name, address, namespace string }

func newNetwork(t *testing.T, dir string) *network {
	stack.Check(t, os.MkdirAll(dir, 0o755))
	// A bridge would otherwise change its hardware address as ports are added.
	feed(t, "link set lo up\nlink add switch address 02:00:00:00:00:01 up type bridge\naddress add "+outside+"/24 dev switch\n", "ip", "-batch", "-")
	feed(t, firewall, "nft", "-f", "-")
	return &network{dir: dir}
}

func (n *network) add(t *testing.T, name string) *machine {
	m := &machine{name, fmt.Sprintf("192.0.2.%d", 10+len(n.machines)), filepath.Join(n.dir, name)}
	n.machines = append(n.machines, m)
	stack.Check(t, os.WriteFile(m.namespace, nil, 0o600))
	feed(t, "", "unshare", "--net="+m.namespace, "true")
	feed(t, fmt.Sprintf("link add name %s master switch up type veth peer name eth0 netns %s\n", name, m.namespace), "ip", "-batch", "-")
	feed(t, "link set lo up\nlink set eth0 up\naddress add "+m.address+"/24 dev eth0\n", m.inside("ip", "-batch", "-")...)
	return m
}

// inside returns the command line that runs another on the machine.
func (m *machine) inside(args ...string) []string {
	return append([]string{"nsenter", "--net=" + m.namespace}, args...)
}

func (m *machine) at(port int) string { return fmt.Sprintf("%s:%d", m.address, port) }

// cut silently drops all packets between a machine and those whose names begin with peers.
func (n *network) cut(t *testing.T, m *machine, peers string) {
	var pairs []string
	for _, other := range n.machines {
		if other != m && strings.HasPrefix(other.name, peers) {
			pairs = append(pairs, fmt.Sprintf("%[1]q . %[2]q, %[2]q . %[1]q", m.name, other.name))
		}
	}
	feed(t, "add element bridge faults cut { "+strings.Join(pairs, ", ")+" }\n", "nft", "-f", "-")
}

func (n *network) mend(t *testing.T) { feed(t, "flush set bridge faults cut\n", "nft", "-f", "-") }

// feed runs a program to its end, and returns its standard output.
func feed(t *testing.T, input string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stdin, cmd.Stderr = "/", strings.NewReader(input), &complaints
	printed, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, &complaints)
	}
	return string(printed)
}
