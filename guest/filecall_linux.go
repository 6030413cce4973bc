package guest

import (
	"errors"
	"net"
	"os"
	"time"

	"github.com/libp2p/go-yamux/v5"
	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/guest/files"
	"github.com/glovebox-dev/glovebox/guest/spawn"
	"github.com/glovebox-dev/glovebox/internal/channel"
	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
)

// FilesMode is the argument that makes the guest program serve one file call on its standard streams.
const FilesMode = "files"

// fileCall hands a call to a child that is confined like a command. So it has
// exactly a command's rights, links lead it nowhere that a command cannot go,
// and what it writes counts against the sandbox's limits.
func (r *rules) fileCall(call *guestv1.FileCall, stream *yamux.Stream) error {
	if call.Op == guestv1.FileOp_FILE_OP_ADD_INPUT {
		inputs, err := r.openInputs()
		if err != nil {
			return err
		}
		defer inputs.Close()
		return files.AddInput(inputs, call, stream)
	}
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	ours := os.NewFile(uintptr(pair[0]), "files")
	child, err := net.FileConn(ours)
	_ = ours.Close()
	if err != nil {
		_ = unix.Close(pair[1])
		return err
	}
	defer child.Close()
	process, err := startFileChild(r.file, call.Root, pair[1])
	if errors.Is(err, unix.EAGAIN) {
		return files.Errorf(guestv1.Code_CODE_RESOURCE_EXHAUSTED, "cannot start the file call: the sandbox is at its limit of processes")
	} else if err != nil {
		return files.Errorf(guestv1.Code_CODE_RESOURCE_EXHAUSTED, "cannot start the file call: %v", err)
	}
	go func() {
		if channel.Send(child, call) == nil {
			_ = files.CopyChunks(child, stream)
		}
		// The host has hung up. The child tidies up and exits, unless a command has stopped it.
		_ = child.(*net.UnixConn).CloseWrite()
		select {
		case <-process.Done:
		case <-time.After(killPatience):
			process.KillTree(killPatience)
		}
	}()
	// The child's replies pass unread: the host checks them, as it checks the guest's own.
	_ = files.CopyChunks(stream, child)
	if failed := process.Started(); failed != nil {
		return failed
	}
	return nil
}

// startFileChild takes over the socket.
func startFileChild(confinement spawn.Confinement, root bool, socket int) (*spawn.Process, error) {
	defer unix.Close(socket)
	null, err := unix.Open("/dev/null", unix.O_WRONLY|unix.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer unix.Close(null)
	return spawn.Start(&spawn.Command{
		Confinement: confinement,
		// Under a writable root, a command could put another program at the guest's path.
		Program: "/proc/self/exe",
		Argv:    []string{channel.GuestPath, FilesMode},
		Env:     []string{"GOMAXPROCS=1", "GOMEMLIMIT=6MiB"},
		Dir:     "/",
		Root:    root,
		Stdio:   [3]int{socket, socket, null},
	})
}
