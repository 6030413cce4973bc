package runtime

// How a runtime's sandboxes can differ from those of `process`, as in [gloveboxv1.Runtime]. docs/isolation.md explains each.
const (
	Spliced           = "spliced-connections"
	OpenProc          = "open-proc"
	RootChangesInputs = "root-changes-inputs"
	LooseLimits       = "loose-limits"
	NoDevTTY          = "no-dev-tty"
	ListsByMount      = "allowlists-by-mount"
	KillsOneThread    = "blocked-syscall-ends-one-thread"
)
