// Package phrase holds the words by which a program tells apart errors and endings that share
// a code. Whoever says one and whoever looks for it both take it from here.
package phrase

const (
	// RunEnded refuses a call on a run that is over.
	RunEnded = "the run has ended"
	// InputClosed refuses input for a run that never took any.
	InputClosed = "the run's standard input is closed"
	// CommandTimedOut begins the message of a run that its own timeout ended.
	CommandTimedOut = "the command passed its timeout"
	// SandboxKilled begins the message of a run that ended with its killed sandbox.
	SandboxKilled = "the sandbox was killed"
	// StillBuilding is in the refusal of a template that a host has yet to build.
	StillBuilding = "the host is building it"
)

// RunFinished is the API's own [RunEnded], once it has recorded the end.
func RunFinished(id string) string { return "run " + id + " has finished" }

// SandboxEnded begins the refusal of a call on a sandbox that is over.
func SandboxEnded(id string) string { return "sandbox " + id + " has ended" }
