package stack

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"
)

// OtherBinary returns a copy of [Binary] in which both programs have other bytes, as after an upgrade.
func OtherBinary(t testing.TB) string {
	t.Helper()
	bin, err := Binary()
	Check(t, err)
	dir := PublicDir(t)
	// A child that is forked meanwhile would keep the files busy.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	for _, name := range []string{"glovebox", "glovebox-guest"} {
		program, err := os.ReadFile(filepath.Join(filepath.Dir(bin), name))
		Check(t, err)
		Check(t, os.WriteFile(filepath.Join(dir, name), append(program, "newer"...), 0o755))
	}
	return filepath.Join(dir, "glovebox")
}

// Upgrade stops the instance with SIGUSR2, which leaves its sandboxes, and starts bin on the same data and port.
func (s *Stack) Upgrade(t testing.TB, bin string) {
	t.Helper()
	Check(t, s.up.stopWith(syscall.SIGUSR2))
	s.up, s.Bin = nil, bin
	Check(t, s.Launch())
}

// Upgrade stops the service with a signal, and starts bin in its place.
func (s *Service) Upgrade(t testing.TB, signal syscall.Signal, bin string) {
	t.Helper()
	process := s.process
	s.process, s.bin = nil, bin
	Check(t, process.stopWith(signal))
	s.Start(t)
}
