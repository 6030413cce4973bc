// Package rootfs assembles the files that a sandbox sees. The host agent does
// that for a sandbox that shares its kernel, and the guest for one that does not.
package rootfs

import "github.com/glovebox-dev/glovebox/internal/channel"

// Where a sandbox finds the authorities that it trusts: that of egress alone, and after the public ones.
const (
	AuthorityPath    = channel.KitPath + "/authority.pem"
	BundlePath       = channel.KitPath + "/bundle.pem"
	SystemBundlePath = "/etc/ssl/certs/ca-certificates.crt"
)

// Two of the scratch folders.
const (
	Inputs = "/inputs"
	Shared = "/dev/shm"
)

// Volumes holds a sandbox's volumes, each under its name. A sandbox without any lacks it.
const Volumes = "/volumes"

// VolumeOptions are those of a volume's ext4. The space that it keeps back is for filling it, and no command's.
const VolumeOptions = "noinit_itable,nobarrier,errors=remount-ro,resuid=65533"

// Folder is a scratch folder.
type Folder struct {
	// Path is inside the sandbox, and Name on the scratch file system.
	Path, Name string
	Owner      int
	Mode       uint32
}

// ScratchFolders share one file system, and so one size limit.
var ScratchFolders = []Folder{
	{"/workspace", "workspace", channel.UserID, 0o775},
	{"/outputs", "outputs", channel.UserID, 0o775},
	{"/home/user", "home", channel.UserID, 0o755},
	{"/tmp", "tmp", 0, 0o1777},
	{Shared, "shm", 0, 0o1777},
	{Inputs, "inputs", channel.GuestID, 0o755},
}

// RuleError means that a shape asks for what cannot be enforced.
type RuleError struct{ Reason string }

func (e *RuleError) Error() string { return e.Reason }
