// Package manifest is the stored form of a template, which the API writes and hosts read.
package manifest

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/internal/layer"
)

// Version is raised by any change that an older host would misread.
const Version = 1

const digestPrefix = "sha256:"

// Base is the built-in template that every host has.
const Base = "base"

// BuiltIn names the templates that each host builds for itself.
var BuiltIn = []string{Base, "browser", "data"}

// Manifest is all that a stored template is. Its digest is that of its encoding.
type Manifest struct {
	Version int `json:"version"`
	// Tenant keeps two tenants' templates apart in every cache and pool, however alike they are.
	Tenant       string  `json:"tenant"`
	Architecture string  `json:"architecture"`
	Layers       []Layer `json:"layers"`
	// Origin is the digest of the built-in template that the first layer is a copy of, if it is one.
	Origin string   `json:"origin,omitempty"`
	Env    []string `json:"env,omitempty"`
	// User is as the image or the Dockerfile wrote it.
	User       string   `json:"user,omitempty"`
	WorkDir    string   `json:"workdir,omitempty"`
	Shell      []string `json:"shell,omitempty"`
	Entrypoint []string `json:"entrypoint,omitempty"`
	Cmd        []string `json:"cmd,omitempty"`
	Start      Start    `json:"start,omitzero"`
	// Unfinished is set for the state that a build's sandbox starts from. Its /tmp is kept.
	Unfinished bool `json:"unfinished,omitempty"`
}

// Layer is one change to the tree: an archive, or an adoption.
type Layer struct {
	// Digest is that of the plain archive.
	Digest  string `json:"digest,omitempty"`
	Bytes   int64  `json:"bytes,omitempty"`
	Entries int64  `json:"entries,omitempty"`
	// Adopt is a USER of the image. Its account and its files get the ids of `user`, the only other one that commands can have.
	Adopt string `json:"adopt,omitempty"`
}

// Size is what the archive takes when unpacked.
func (l Layer) Size() layer.Size { return layer.Size{Bytes: l.Bytes, Entries: l.Entries} }

// Start is what runs in a sandbox before it is handed out.
type Start struct {
	Command []string `json:"command,omitempty"`
	Ready   []string `json:"ready,omitempty"`
	// Timeout bounds the wait for Ready to pass.
	Timeout time.Duration `json:"timeoutNanos,omitempty"`
}

// Size is what all layers take when unpacked.
func (m *Manifest) Size() (total layer.Size) {
	for _, l := range m.Layers {
		total = total.Add(l.Size())
	}
	return total
}

// AsRoot reports whether the template's USER is root.
func (m *Manifest) AsRoot() bool {
	user, _, _ := strings.Cut(m.User, ":")
	return user == "root" || user == "0"
}

// SetUser makes a USER the default, and adopts it if need be.
func (m *Manifest) SetUser(user string) {
	m.User = user
	if adoption := (Layer{Adopt: user}); user != "" && user != "user" && !m.AsRoot() && !slices.Contains(m.Layers, adoption) {
		m.Layers = append(m.Layers, adoption)
	}
}

// Encode returns the stored bytes and their digest.
func (m Manifest) Encode() (encoded []byte, digest string) {
	m.Version = Version
	encoded, _ = json.Marshal(m) // It holds nothing that can fail.
	sum := sha256.Sum256(encoded)
	return encoded, Digest(sum[:])
}

// Decode checks stored bytes against their digest, and reads them.
func Decode(encoded []byte, digest string) (m Manifest, err error) {
	if sum := sha256.Sum256(encoded); Digest(sum[:]) != digest {
		return m, fmt.Errorf("its manifest is damaged: it has the digest %s", Digest(sum[:]))
	}
	if err := json.Unmarshal(encoded, &m); m.Version != Version {
		return m, fmt.Errorf("its manifest has version %d, and this Glovebox reads version %d; upgrade it", m.Version, Version)
	} else if err != nil {
		return m, err
	}
	return m, nil
}

// Digest writes out a SHA-256 sum.
func Digest(sum []byte) string { return digestPrefix + hex.EncodeToString(sum) }

// IsDigest reports whether text is "sha256:" and 64 lower-case hexadecimal digits.
func IsDigest(text string) bool {
	digits, ok := strings.CutPrefix(text, digestPrefix)
	return ok && len(digits) == 2*sha256.Size && strings.Trim(digits, "0123456789abcdef") == ""
}

// IsName reports whether text can name a template.
func IsName(text string) bool {
	const first = "abcdefghijklmnopqrstuvwxyz0123456789"
	return text != "" && len(text) <= 128 && strings.Contains(first, text[:1]) && strings.Trim(text, first+"._-") == ""
}
