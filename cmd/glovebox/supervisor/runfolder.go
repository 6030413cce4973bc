package supervisor

import (
	"errors"
	"fmt"
	"net"
	"os"
	"strings"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
	"github.com/glovebox-dev/glovebox/internal/rpc"
)

// What the run folder holds, beside the control socket.
const (
	// Only root, the API, the gate, the ledger and the tool layer can enter this one.
	databaseFolder = "db"
	// Only root and the API can enter this one.
	peerFolder = "peers"

	schedulerSocket = peerFolder + "/scheduler.sock"
	gateSocket      = peerFolder + "/gate.sock"
	ledgerSocket    = peerFolder + "/ledger.sock"
	hostSocket      = peerFolder + "/hostagent.sock"
	// Only root and egress can enter this one.
	permitFolder = "permits"
	permitSocket = permitFolder + "/api.sock"
	// Only root can open this.
	egressSocket = "egress.sock"
	// Only root can enter this one.
	metricsFolder = "metrics"

	// hostFolder is the host agent's. After a crash it describes the sandboxes to adopt.
	hostFolder = "host"
)

func (s *supervisor) makeRunFolder() error {
	_, err := os.Stat(s.home.RunPath(hostFolder))
	s.hostLeftovers = err == nil
	s.onStop(s.removeRunFolder)
	for _, folder := range []struct {
		path  string
		mode  os.FileMode
		group int
	}{
		{instance.RunRoot, 0o711, 0},
		{s.home.RunDir(), 0o711, 0},
		{s.home.RunPath(databaseFolder), 0o750, databaseGroup},
		{s.home.RunPath(peerFolder), 0o750, apiID},
		{s.home.RunPath(permitFolder), 0o750, egressID},
		{s.home.RunPath(metricsFolder), 0o700, 0},
	} {
		if err := os.MkdirAll(folder.path, folder.mode); err != nil {
			return err
		}
		if err := errors.Join(os.Chmod(folder.path, folder.mode), os.Chown(folder.path, -1, folder.group)); err != nil {
			return err
		}
	}
	return nil
}

// removeRunFolder keeps the host agent's folder unless a host agent has
// stopped cleanly, because the next one needs it to find what is left.
func (s *supervisor) removeRunFolder() error {
	var err error
	for _, name := range []string{databaseFolder, peerFolder, permitFolder, metricsFolder, egressSocket} {
		err = errors.Join(err, os.RemoveAll(s.home.RunPath(name)))
	}
	if s.hostLeftovers {
		return err
	}
	mounts, readErr := os.ReadFile("/proc/self/mountinfo")
	if readErr != nil || strings.Contains(string(mounts), " "+s.home.RunDir()+"/") {
		return errors.Join(err, readErr, fmt.Errorf("%s is kept, because something may be mounted in it", s.home.RunDir()))
	}
	return errors.Join(err, os.RemoveAll(s.home.RunDir()))
}

// listenFor opens a socket in the run folder for a service to inherit, and for a group to dial.
func (s *supervisor) listenFor(group int, name string) (*os.File, error) {
	path := s.home.RunPath(name)
	listener, err := rpc.Listen("unix:"+path, nil)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	unix := listener.(*net.UnixListener)
	unix.SetUnlinkOnClose(false)
	socket, err := unix.File()
	if err != nil {
		return nil, err
	}
	s.onStop(socket.Close)
	return socket, os.Chown(path, 0, group)
}
