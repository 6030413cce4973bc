// Package runtime is the seam between the host agent and a boundary. Each
// isolation is a subpackage, and test/conformance runs against them all.
package runtime

import (
	"context"
	"net"
	"os"
	"slices"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/rootfs"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// Runtime makes sandboxes behind one kind of boundary.
type Runtime interface {
	// Describe says what the runtime is, and what its snapshots hold. The result must not be changed.
	Describe() *gloveboxv1.Runtime
	// Start starts a guest, and returns what the guest must be told before it
	// runs anything. On error nothing is left behind.
	Start(ctx context.Context, shape *hostv1.Shape, root template.Template) (Instance, *guestv1.Setup, error)
	// Restore is Start, from the files that [Instance.Save] wrote for the same shape, template and snapshot
	// format. It only reads them, and they may be removed once it returns. A guest that
	// comes back with its memory needs no setup, and none is returned.
	Restore(ctx context.Context, shape *hostv1.Shape, root template.Template, folder string) (Instance, *guestv1.Setup, error)
	// Recover returns what an earlier host agent left, whether alive or not.
	Recover() ([]Instance, error)
	// FreeSlots is how many more instances there is room for, whatever their size.
	FreeSlots() int
	// Close frees what instances shared. They must all have been destroyed.
	Close() error
}

// OwnKernel is a runtime whose guests do not share the host's kernel, and so set up their own files.
type OwnKernel interface {
	Runtime
	// Trust is what their programs accept on this host.
	Trust() *guestv1.Trust
}

// Preparer is a runtime that has work to do on a template before its first start, which no start's deadline allows for.
type Preparer interface {
	// Prepare is quick once it has succeeded.
	Prepare(ctx context.Context, root template.Template) error
}

// Instance is one started boundary. It outlives the host agent's process.
type Instance interface {
	// Dir is a private folder in memory that lasts until Destroy.
	Dir() string
	// Dial opens the channel to the guest.
	Dial(ctx context.Context) (net.Conn, error)
	// OpenTrap has the sandbox's connections to made-up addresses lead to its guest, and returns the file that the guest needs for that.
	OpenTrap() (*os.File, error)
	// Measure reads the host's own counters.
	Measure() Usage
	// CPU is the processor time that the instance has used since its start, also once its processes are dead.
	CPU() time.Duration
	// Save writes a snapshot, as regular files that may be sparse, into an empty folder. The instance
	// goes on, also after an error. Where memory is preserved, the channel must be closed meanwhile.
	Save(ctx context.Context, folder string) error
	// Destroy kills every process, waits for them, and frees everything.
	Destroy() error
}

// Overdrawn is an instance whose kernel has no memory limit of its own, so that the host must ask its guest to make room.
type Overdrawn interface {
	// Excess is by how many bytes it is over its limit, or negative.
	Excess() int64
}

// Trust is the authorities that a sandbox's programs accept, as PEM.
type Trust struct {
	// Roots are the public ones, for connections that egress passes through.
	Roots []byte
	// Authority is that of egress.
	Authority []byte
}

// ForGuest is the same as a message.
func (t Trust) ForGuest() *guestv1.Trust {
	return &guestv1.Trust{Roots: t.Roots, Authority: t.Authority}
}

// Usage counts from an instance's start.
type Usage struct {
	// OOMKills are processes killed at the memory limit.
	OOMKills uint64
	// RefusedForks are processes and threads refused at the process limit.
	RefusedForks uint64
}

const (
	// StartTimeout bounds the start of a sandbox, up to its guest's first answer.
	StartTimeout = 30 * time.Second
	// SnapshotTimeout bounds the writing of a snapshot to the host's disk, and a start from one.
	SnapshotTimeout = 5 * time.Minute
)

// Patience is how long to wait for a guest, where a real processor would be given so long.
func Patience(rt Runtime, usual time.Duration) time.Duration {
	if rt.Describe().GetEmulated() {
		return 4 * usual
	}
	return usual
}

// RuleError means that a shape asks for what this runtime cannot enforce.
type RuleError = rootfs.RuleError

// What a snapshot can hold, as in [gloveboxv1.Runtime].
const (
	Files  = "files"
	Memory = "memory"
)

// KeepsMemory reports whether a runtime's snapshots hold running processes.
func KeepsMemory(rt Runtime) bool { return slices.Contains(rt.Describe().GetPreserves(), Memory) }
