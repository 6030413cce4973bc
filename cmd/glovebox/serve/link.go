package serve

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"syscall"

	"github.com/glovebox-dev/glovebox/services/api"
)

// SupervisedFlag tells a service that it has inherited these descriptors.
const SupervisedFlag = "supervised"

const (
	// InheritedListener is the --listen value for the socket that a supervisor passes first.
	InheritedListener = "fd:3"
	// InheritedPeerListener is the same for the one that it passes next, if the service has two.
	InheritedPeerListener = "fd:6"
	// InheritedPreviewListener is the API's third.
	InheritedPreviewListener = "fd:7"
	// linkFD is a socket that takes reports, and closes when the supervisor dies.
	linkFD = 4
	// lockFD is held open, so that the next supervisor can wait for this service to end.
	lockFD = 5
)

// Report is one line of JSON from a service to its supervisor.
type Report struct {
	Ready bool `json:"ready,omitempty"`
	// Error is why the service ends.
	Error string `json:"error,omitempty"`
	// KeyRevoked says that the API needs another operator key.
	KeyRevoked bool `json:"keyRevoked,omitempty"`
}

type link struct{ socket *os.File }

// openLink calls orphaned when the supervisor dies. A parent-death signal
// would not do: the kernel clears it when a process changes its user.
func openLink(orphaned func()) *link {
	syscall.CloseOnExec(linkFD)
	syscall.CloseOnExec(lockFD)
	// Started as /proc/self/exe, the process would be listed as "exe".
	_ = os.WriteFile("/proc/self/comm", []byte("glovebox"), 0)
	l := &link{socket: os.NewFile(linkFD, "supervisor")}
	go func() {
		_, _ = io.Copy(io.Discard, l.socket)
		orphaned()
	}()
	return l
}

func (l *link) send(report Report) bool { return json.NewEncoder(l.socket).Encode(report) == nil }

// exitOn leaves it to the supervisor, if it still lives, to print the error.
func (l *link) exitOn(err error) {
	if err != nil && l.send(Report{Error: err.Error(), KeyRevoked: errors.Is(err, api.ErrOperatorKeyRevoked)}) {
		os.Exit(1)
	}
}
