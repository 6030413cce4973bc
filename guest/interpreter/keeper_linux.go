package interpreter

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/internal/cellwire"
)

// maxKernels bounds those that were created. The default ones do not count.
const maxKernels = 32

// keeper holds a user's kernels, oldest first.
type keeper struct {
	mu      sync.Mutex
	kernels []*kernel
}

// kernel is an id, under which one life follows another.
type kernel struct {
	cellwire.Kernel
	life *life
}

// Keep serves the calls that the guest hands over on standard input.
func Keep() error {
	k := &keeper{kernels: readRoll()}
	subject, control := make([]byte, maxSubject), make([]byte, unix.CmsgSpace(4))
	for {
		n, controlBytes, _, _, err := unix.Recvmsg(0, subject, control, unix.MSG_CMSG_CLOEXEC)
		if errors.Is(err, unix.EINTR) {
			continue
		} else if err != nil || n == 0 {
			return err
		}
		if socket := received(control[:controlBytes]); socket != nil {
			call, id, _ := strings.Cut(string(subject[:n]), " ")
			k.accept(call, id, socket)
		}
	}
}

// received returns nil if there was no room for the descriptor.
func received(control []byte) *os.File {
	messages, err := unix.ParseSocketControlMessage(control)
	if err != nil || len(messages) == 0 {
		return nil
	}
	fds, err := unix.ParseUnixRights(&messages[0])
	if err != nil || len(fds) == 0 {
		return nil
	}
	_ = unix.SetNonblock(fds[0], true) // Else it costs a thread, and no more.
	return os.NewFile(uintptr(fds[0]), "call")
}

// accept gives a cell its place in line at once, and answers in the background.
func (k *keeper) accept(call, id string, socket *os.File) {
	var place *turn
	if call == cellwire.Cell {
		place = k.queue(id)
	}
	go func() {
		defer socket.Close()
		if place != nil {
			defer place.leave()
		}
		c, err := listen(socket)
		if err != nil {
			return
		}
		switch {
		case place != nil:
			c.tell(place.life.run(c, place, k.settle(place.kernel, c.Dir)))
		case call == cellwire.Create && len(c.Args) == 1:
			c.tell(k.create(c, id, c.Args[0]))
		case call == cellwire.Restart:
			c.tell(k.restart(c, id))
		case call == cellwire.Delete:
			c.tell(k.remove(id))
		case call == cellwire.List:
			c.tell(outcome{End: cellwire.End{Kernels: k.list()}})
		default:
			c.tell(noKernel)
		}
	}()
}

var noKernel = outcome{Code: cellwire.ExitNoKernel}

func isDefault(id string) bool { return languages[id] != nil }

// find returns a kernel or nil. A default kernel always exists. The caller holds mu.
func (k *keeper) find(id string) *kernel {
	for _, found := range k.kernels {
		if found.ID == id {
			return found
		}
	}
	if !isDefault(id) {
		return nil
	}
	made := &kernel{Kernel: cellwire.Kernel{ID: id, Language: id}, life: newLife("")}
	k.kernels = append(k.kernels, made)
	return made
}

// queue returns the next place in a kernel's line, or nil if there is no such kernel.
func (k *keeper) queue(id string) *turn {
	k.mu.Lock()
	defer k.mu.Unlock()
	found := k.find(id)
	if found == nil {
		return nil
	}
	if found.life.ctx.Err() != nil {
		found.life = found.life.next()
	}
	place := &turn{kernel: found, life: found.life, come: found.life.last, over: make(chan struct{})}
	found.life.last = place.over
	return place
}

// settle gives a new kernel the folder of its first call.
func (k *keeper) settle(found *kernel, dir string) cellwire.Kernel {
	k.mu.Lock()
	defer k.mu.Unlock()
	if found.Cwd == "" {
		found.Cwd = dir
		writeRoll(k.kernels)
	}
	return found.Kernel
}

func (k *keeper) create(c *caller, id, language string) outcome {
	if languages[language] == nil || isDefault(id) {
		return noKernel
	}
	made := &kernel{Kernel: cellwire.Kernel{ID: id, Language: language}, life: newLife("")}
	first := made.life
	if !k.add(made) {
		return failure(cellwire.ExitTooMany, fmt.Sprintf("the sandbox has %d kernels besides its default ones; delete one", maxKernels))
	}
	got := first.startFor(c, k.settle(made, c.Dir))
	if got.Code != cellwire.ExitOK {
		k.remove(id)
	}
	return got
}

func (k *keeper) add(made *kernel) bool {
	k.mu.Lock()
	defer k.mu.Unlock()
	created := 0
	for _, other := range k.kernels {
		if !isDefault(other.ID) {
			created++
		}
	}
	if created < maxKernels {
		k.kernels = append(k.kernels, made)
	}
	return created < maxKernels
}

func (k *keeper) restart(c *caller, id string) outcome {
	k.mu.Lock()
	found, fresh := k.find(id), newLife("")
	if found != nil {
		found.life.end(errors.New("the kernel was restarted"))
		found.life = fresh
	}
	k.mu.Unlock()
	if found == nil {
		return noKernel
	}
	return fresh.startFor(c, k.settle(found, c.Dir))
}

func (k *keeper) remove(id string) outcome {
	k.mu.Lock()
	defer k.mu.Unlock()
	found := k.find(id)
	if found == nil {
		return noKernel
	}
	found.life.end(errors.New("the kernel was deleted"))
	k.kernels = slices.DeleteFunc(k.kernels, func(other *kernel) bool { return other == found })
	writeRoll(k.kernels)
	return outcome{}
}

func (k *keeper) list() []cellwire.Kernel {
	k.mu.Lock()
	defer k.mu.Unlock()
	return describe(k.kernels)
}

func describe(kernels []*kernel) (described []cellwire.Kernel) {
	for _, each := range kernels {
		if each.Cwd != "" {
			described = append(described, each.Kernel)
		}
	}
	return described
}
