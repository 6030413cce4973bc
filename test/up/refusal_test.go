package up

import (
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestWithoutRootNothingIsDone(t *testing.T) {
	s, dir := stack.Prepare(t), publicDir(t)
	must(t, os.Chown(dir, sudoer, sudoer))
	for _, command := range [][]string{{"up"}, {"serve", "hostagent"}} {
		cmd := s.Command(t, append(command, "--data", filepath.Join(dir, "data"))...)
		fails(t, stack.Run(t, as(t, sudoer, cmd)), "needs root", "sudo ")
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Errorf("it made %v", entries)
	}
}

func TestBadSettingsAreNamed(t *testing.T) {
	s := stack.Prepare(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	defer taken.Close()
	file, open := filepath.Join(t.TempDir(), "file"), t.TempDir()
	must(t, os.WriteFile(file, nil, 0o600))
	must(t, os.Chmod(open, 0o777))

	for args, want := range map[string]string{
		"--listen " + taken.Addr().String():         "address already in use",
		"--tools-listen " + taken.Addr().String():   "another address with --tools-listen",
		"--preview-listen " + taken.Addr().String(): "another address with --preview-listen",
		"--preview-domain a.example:80":             "--preview-domain",
		"--tools-secret-key-file " + file:           "is empty",
		"--data " + file:                            "not a directory",
		"--data " + open:                            "other users can write",
		"--tls-cert " + file:                        "--tls-key",
		"--tls-cert " + file + " --tls-key " + file: "load --tls-cert",
		"--overcommit NaN":                          "--overcommit",
		"--output-rate-mib -1":                      "--output-rate-mib",
		"--disk-rate-mib 2000000":                   "--disk-rate-mib",
		"--pool-min 9 --pool-max 2":                 "--pool-min",
		"--max-queue -1":                            "--max-queue",
		"--max-request-bytes 999999999999":          "--max-request-bytes",
		// Only the host agent finds this out, when all else has started.
		"--cache " + file: "hostagent did not start",
	} {
		fails(t, s.CLI(t, append([]string{"up", "--listen", "127.0.0.1:0"}, strings.Fields(args)...)...), want)
		s.Stop(t)
	}
}
