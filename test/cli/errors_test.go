package cli

import (
	"net"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestABareRunExplainsTheWayOn(t *testing.T) {
	sh := operatorShell(t)
	sh.refused(125, "run -- true", "gvisor is not offered", "--isolation process", "tenant's default", "--default-isolation process")
	sh.refused(1, "sandbox create", "gvisor is not offered", "--isolation process")
	sh.refused(125, "run --trust untrusted -- true", "microvm is not offered", "lower --trust")
	sh.refused(0, "run --trust api -- true")
}

func TestARefusalNamesTheFlag(t *testing.T) {
	sh := newShell(t)
	for flag, says := range map[string]string{
		"--memory 1MiB":     "--memory (in MiB): ",
		"--memory 1TiB":     "--memory (in MiB): ",
		"--disk 1MiB":       "--disk (in MiB): ",
		"--cpus 0.01":       "--cpus: ",
		"--max-processes 2": "--max-processes: ",
		"--template none":   "glovebox template list",
	} {
		sh.refused(125, run+flag+" -- true", says)
		sh.refused(1, "sandbox create --isolation process "+flag, says)
	}
	operatorShell(t).refused(1, "tenant update default --max-memory 1MiB", "--max-memory (in MiB): ")
}

func TestFailuresToConnectSayWhatToDo(t *testing.T) {
	sh := operatorShell(t)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	closed := "http://" + listener.Addr().String()
	must(t, listener.Close())
	for says, env := range map[string][]string{
		"no Glovebox instance found":   {"GLOVEBOX_DATA=" + sh.dir},
		"nothing answers at " + closed: {"GLOVEBOX_URL=" + closed, "GLOVEBOX_KEY=any"},
		"no key for " + closed:         {"GLOVEBOX_URL=" + closed, "GLOVEBOX_DATA=" + sh.stack.Data},
		"must look like https://":      {"GLOVEBOX_URL=glovebox.example", "GLOVEBOX_KEY=any"},
		"Set GLOVEBOX_KEY":             {"GLOVEBOX_URL=" + sh.stack.URL, "GLOVEBOX_KEY=wrong"},
	} {
		for line, code := range map[string]int{run + "-- true": 125, "sandbox list --json": 1} {
			cmd := sh.command(line)
			cmd.Env = env
			result := stack.Run(t, cmd)
			equal(t, result.Code, code)
			equal(t, result.Stdout, "")
			contains(t, result.Stderr, says)
		}
	}
}

func TestOperatorsCommandsReportUsageAsTheOthersDo(t *testing.T) {
	sh := operatorShell(t)
	sh.refused(2, "status now", "glovebox status --help")
	sh.refused(2, "up --pool-min few", `--pool-min cannot be "few": write a whole number`)
}
