package channel

import "strconv"

// A guest with a kernel of its own starts on a stage: a small root that holds
// its program at [GuestPath], and the parts of the sandbox that it then assembles.
const (
	// StageTemplate is the template, read-only.
	StageTemplate = "/template"
	// StageDisk is the scratch disk, if there is one.
	StageDisk = "/disk"
	// StageWork is an empty folder to mount over.
	StageWork = "/work"
	// StageSocket is where the host listens, for [BySocket].
	StageSocket = "/channel/socket"
	// StageDeniedFile and StageDeniedFolder are gVisor's covers for denied paths. The host lets nobody open them.
	StageDeniedFile   = "/denied-file"
	StageDeniedFolder = "/denied-folder"
	// InitPath is the name under which a microVM's kernel starts the guest program.
	InitPath = "/init"
	// StageModules lists a microVM's kernel modules, a path on each line, in the order to load them.
	StageModules = "/modules/order"
)

// StageVolume is where a guest finds a volume, by its place among the sandbox's.
func StageVolume(index int) string { return "/volume" + strconv.Itoa(index) }

// VolumesVariable tells a microVM how many of its disks, the last, are volumes.
const VolumesVariable = "GLOVEBOX_VOLUMES"

// LinkVariable tells such a guest how the host is reached.
const LinkVariable = "GLOVEBOX_LINK"

// The values of [LinkVariable].
const (
	// BySocket is gVisor's: the guest dials [StageSocket] until the host listens there.
	BySocket = "socket"
	// ByVsock is Firecracker's: the guest listens on [VsockPort].
	ByVsock = "vsock"
	// BySerial is QEMU's. A serial port knows no connections, so there are two. The host writes
	// [RingSize] random bytes to [BellPort]. The guest then drops what [DataPort] carried, and repeats them there.
	BySerial = "serial"
)

// The names of the serial ports, and the size of a ring.
const (
	DataPort = "glovebox.data"
	BellPort = "glovebox.bell"
	RingSize = 16
)
