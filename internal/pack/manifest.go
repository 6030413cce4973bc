// Package pack reads Capability Packs, and checks values against their schemas.
// The tool layer and the CLI share it. It calls nothing and runs nothing.
package pack

import (
	"encoding/json"
	"time"
)

const (
	// ManifestFile is the one file that every pack has.
	ManifestFile = "pack.yaml"
	// FamilyFile lies beside the folders of a family's packs, and becomes a file of each.
	FamilyFile = "family.yaml"
	// Folder is where a sandbox has the pack's files.
	Folder = "/inputs/pack"
)

// Files are a pack's, by relative path with slashes.
type Files map[string][]byte

// Pack is a folder that has passed every check. It never changes.
type Pack struct {
	Manifest
	// Digest is "sha256:" and the hash of all of Files.
	Digest string
	Files  Files
}

// Manifest is pack.yaml, with what its family settles.
type Manifest struct {
	// Name is lower-case words joined by dots, such as `python.run`.
	Name, Version, Title, Description string
	Family                            string
	// Risk is `read`, `write`, `billing`, `deploy` or `pii`.
	Risk string
	// Input and Output describe JSON objects.
	Input, Output *Schema
	Hints         Hints
	// Timeout bounds a call once it may go ahead. It is never zero.
	Timeout time.Duration

	// Trust, Isolation and Template are as in a request for a sandbox.
	Trust, Isolation, Template string
	// Prefer is a stronger isolation, which is taken where a host has it without emulation.
	Prefer    string
	MemoryMiB uint32
	// Policy is that of the pack's sandbox, as JSON. It is empty if there is none, and so no network.
	Policy json.RawMessage
	// Target is nil unless an argument chooses where the sandbox may go.
	Target *Target

	// Exactly one of these says what a call does.
	Run  *Run
	HTTP *HTTP
	// Handler names code in the tool layer. Only a built-in pack has one.
	Handler string
}

// Hints become MCP's annotations. They grant nothing.
type Hints struct{ ReadOnly, Destructive, Idempotent bool }

// Target lets an argument choose where a sandbox may go, within bounds.
type Target struct {
	// Argument is the name of a string that holds a URL.
	Argument string
	// Hosts are those that it may name: exact ones, `*.SUFFIX` or `*`.
	Hosts []string
	// Reach is `origin` for all of the URL's host and port, or `path` for what lies below its path.
	Reach string
	// Methods default to all.
	Methods []string
}

// Run is a program in a sandbox. No argument of a call is ever part of its command.
type Run struct {
	Command []string
}
