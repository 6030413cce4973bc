package interpreter

import (
	"errors"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/guest/spawn"
	"github.com/glovebox-dev/glovebox/internal/cellwire"
	"github.com/glovebox-dev/glovebox/internal/channel"
)

// KeeperMode is the argument that makes the guest program the keeper.
const KeeperMode = "kernels"

const (
	// ownProgram is the guest program, whatever a writable root now has at its path.
	ownProgram = "/proc/self/exe"
	// maxSubject bounds what the keeper is told of a call ahead of the call itself.
	maxSubject   = 256
	killPatience = 3 * time.Second
)

// IsCall reports whether the guest program's first argument names a call to the keeper.
func IsCall(mode string) bool {
	return slices.Contains([]string{cellwire.Cell, cellwire.Create, cellwire.Restart, cellwire.Delete, cellwire.List}, mode)
}

// doors holds the guest's socket to each user's keeper, by whether that is root's.
var doors = struct {
	sync.Mutex
	byRoot map[bool]int
}{byRoot: map[bool]int{}}

// Start is [spawn.Start], but gives a call its socket to the keeper as standard input.
func Start(c *spawn.Command) (*spawn.Process, error) {
	if len(c.Argv) < 2 || c.Argv[0] != channel.GuestPath || !IsCall(c.Argv[1]) || c.Terminal {
		return spawn.Start(c)
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(pair[0])
	defer unix.Close(pair[1])
	if err := introduce(c, pair[1]); err != nil {
		return nil, err
	}
	call := *c
	call.Program, call.Stdio[0] = ownProgram, pair[0]
	return spawn.Start(&call)
}

// introduce hands a call's socket to the keeper, which it starts if there is none.
// The call's name and kernel go along, so that cells queue in the order in which their runs started.
func introduce(c *spawn.Command, socket int) error {
	subject := []byte(strings.Join(c.Argv[1:min(3, len(c.Argv))], " "))
	send := func(door int) error {
		return unix.Sendmsg(door, subject[:min(len(subject), maxSubject)], unix.UnixRights(socket), nil, unix.MSG_DONTWAIT|unix.MSG_NOSIGNAL)
	}
	doors.Lock()
	defer doors.Unlock()
	if door, ok := doors.byRoot[c.Root]; ok {
		if err := send(door); err == nil || errors.Is(err, unix.EAGAIN) {
			return err
		}
		_ = unix.Close(door)
		delete(doors.byRoot, c.Root)
	}
	door, err := startKeeper(c)
	if err != nil {
		return err
	}
	doors.byRoot[c.Root] = door
	return send(door)
}

func startKeeper(like *spawn.Command) (door int, err error) {
	null, err := unix.Open("/dev/null", unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(null)
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer unix.Close(pair[1])
	keeper, err := spawn.Start(&spawn.Command{
		Confinement: like.Confinement, Root: like.Root, CPUs: like.CPUs,
		Program: ownProgram, Argv: []string{channel.GuestPath, KeeperMode}, Env: []string{"GOMAXPROCS=1"}, Dir: "/",
		Stdio: [3]int{pair[1], null, null},
	})
	if err != nil {
		_ = unix.Close(pair[0])
		return 0, err
	}
	go func() {
		<-keeper.Done
		_ = keeper.Started() // Frees a descriptor. Its callers report the failure.
		keeper.KillTree(killPatience)
	}()
	return pair[0], nil
}
