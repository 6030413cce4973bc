package up

import (
	"errors"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

const (
	apiID         = 1879048193
	schedulerID   = 1879048194
	egressID      = 1879048195
	gateID        = 1879048196
	ledgerID      = 1879048197
	toolsID       = 1879048198
	databaseGroup = 1879048448
)

// dialEnv makes the test binary dial one socket and exit.
const dialEnv = "UP_TEST_DIAL"

func dialAndExit(path string) {
	conn, err := net.Dial("unix", path)
	if err == nil {
		err = conn.Close()
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
	os.Exit(0)
}

func procFile(t *testing.T, pid int, name string) string {
	t.Helper()
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	must(t, err)
	return string(text)
}

func TestServicesGiveUpRoot(t *testing.T) {
	s := stack.Shared(t)
	for name, id := range map[string]int{"api": apiID, "scheduler": schedulerID, "egress": egressID, "gate": gateID, "ledger": ledgerID, "tools": toolsID} {
		groups := `Groups:\s*`
		if id == apiID || id == gateID || id == ledgerID || id == toolsID {
			groups += fmt.Sprint(databaseGroup, " ?")
		}
		threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/status", s.PID(t, name)))
		if len(threads) == 0 {
			t.Errorf("%s has no threads", name)
		}
		ids := strings.Repeat(fmt.Sprint("\t", id), 4)
		for _, thread := range threads {
			status, err := os.ReadFile(thread)
			if errors.Is(err, os.ErrNotExist) {
				continue
			}
			for _, line := range []string{"Uid:" + ids, "Gid:" + ids, groups, "CapPrm:\t0+", "CapEff:\t0+", "NoNewPrivs:\t1"} {
				if !regexp.MustCompile("(?m)^" + line + "$").Match(status) {
					t.Errorf("%s: %s lacks %q", name, thread, line)
				}
			}
		}
	}
	if strings.Contains(procFile(t, s.PID(t, "postgres"), "status"), "Uid:\t0\t") {
		t.Error("PostgreSQL runs as root")
	}
}

func TestEachServiceHoldsOnlyItsOwnSecrets(t *testing.T) {
	s := stack.Shared(t)
	for _, name := range []string{"api", "scheduler", "hostagent", "egress", "gate", "ledger", "tools"} {
		arguments, environment := procFile(t, s.PID(t, name), "cmdline"), procFile(t, s.PID(t, name), "environ")
		for secret, holder := range map[string]string{
			s.Key: "api", "postgres://api:": "api", "nats://api:": "api", "postgres://gate:": "gate", "nats://gate:": "gate",
			"postgres://ledger:": "ledger", "nats://ledger:": "ledger", "postgres://ledger_owner:": "nobody",
			"postgres://tools:": "tools", "GLOVEBOX_TOOLS_TOKEN=": "tools", "GLOVEBOX_TOOLS_SECRET_KEY=": "tools", "GLOVEBOX_SECRET_KEY=": "api",
		} {
			if strings.Contains(arguments, secret) || strings.Contains(environment, secret) != (name == holder) {
				t.Errorf("%s: %.12s… is in the wrong place", name, secret)
			}
		}
	}
	for _, name := range []string{"operator.key", "secret.key", "tools-secret.key", "ledger/signing.key", "postgres/cluster/PG_VERSION", "nats"} {
		for _, id := range []uint32{apiID, toolsID} {
			fails(t, stack.Run(t, as(t, id, exec.Command("cat", s.DataPath(name)))), "ermission denied")
		}
	}
}

func TestOnlyTheAPIReachesTheOtherServices(t *testing.T) {
	s := stack.Shared(t)
	self, err := os.Executable()
	must(t, err)
	for socket, admitted := range map[string][]uint32{
		"peers/scheduler.sock": {apiID}, "peers/hostagent.sock": {apiID}, "peers/gate.sock": {apiID}, "peers/ledger.sock": {apiID},
		"permits/api.sock": {egressID}, "db/.s.PGSQL.5432": {apiID, gateID, ledgerID, toolsID}, "control.sock": nil,
	} {
		for _, id := range []uint32{apiID, schedulerID, egressID, gateID, ledgerID, toolsID, stranger} {
			cmd := as(t, id, exec.Command(self))
			if cmd.Env = []string{dialEnv + "=" + s.RunPath(socket)}; id == apiID || id == gateID || id == ledgerID || id == toolsID {
				cmd.SysProcAttr.Credential.Groups = []uint32{databaseGroup}
			}
			if result := stack.Run(t, cmd); slices.Contains(admitted, id) {
				succeeds(t, result)
			} else {
				fails(t, result, "permission denied")
			}
		}
	}
}
