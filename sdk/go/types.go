package glovebox

import "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"

// The API's own messages, under names that need no second import.
type (
	// Run is one command and its result.
	Run = gloveboxv1.Run
	// Denial is a request or a connection that egress refused a run.
	Denial = gloveboxv1.Denial
	// SandboxInfo describes a sandbox.
	SandboxInfo = gloveboxv1.Sandbox
	// Input is a file that a sandbox finds under /inputs.
	Input = gloveboxv1.Input
	// TerminalSize is in character cells.
	TerminalSize = gloveboxv1.TerminalSize
	// FileInfo describes a file in a sandbox.
	FileInfo = gloveboxv1.FileInfo
	// FileEvent is one change to a watched folder.
	FileEvent = gloveboxv1.FileEvent
	// Template is an immutable root file system.
	Template = gloveboxv1.Template
	// StartCommand is what runs in a template's sandbox before it is handed out.
	StartCommand = gloveboxv1.StartCommand
	// BuildEvent is a step, some output or a note of a template's build.
	BuildEvent = gloveboxv1.BuildEvent
	// Approval is one act that stopped at the gate, and what became of it.
	Approval = gloveboxv1.Approval
	// Artifact is a file that a sandbox made.
	Artifact = gloveboxv1.Artifact
	// Event is something that happened in a tenant.
	Event = gloveboxv1.Event
	// Entry is an event in a tenant's audit log.
	Entry = gloveboxv1.Entry
	// UsageItem is the sum of one meter.
	UsageItem = gloveboxv1.UsageItem
)
