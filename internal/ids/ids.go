// Package ids makes the ids of Glovebox's objects.
//
// An id is a kind, an underscore and 26 characters that hold the time in
// microseconds and 72 random bits. Ids of one kind sort by age, so an index
// on them grows at one end and doubles as the order of a list.
package ids

import (
	"crypto/rand"
	"encoding/base32"
	"encoding/binary"
	"strings"
	"time"
)

// Kind is the prefix that says what an id names.
type Kind string

// The kinds of object.
const (
	Run     Kind = "run_"
	Sandbox Kind = "sbx_"
	Task    Kind = "task_"
	Key     Kind = "key_"
	Event   Kind = "evt_"
	Input   Kind = "inp_"

	Approval Kind = "apr_"
	Artifact Kind = "art_"
	Webhook  Kind = "whk_"
	Layer    Kind = "lyr_"
	Snapshot Kind = "snap_"

	Preview Kind = "pre_"
	Volume  Kind = "vol_"
	Kernel  Kind = "krn_"

	Call      Kind = "call_"
	Workspace Kind = "ws_"

	Session Kind = "ses_"
	Member  Kind = "mem_"
)

const (
	// alphabet is in ASCII order and leaves out letters that pass for digits.
	alphabet = "0123456789abcdefghjkmnpqrstvwxyz"
	length   = 26
)

var encoding = base32.NewEncoding(alphabet).WithPadding(base32.NoPadding)

// New returns a new id of this kind.
func (k Kind) New() string {
	var raw [16]byte
	binary.BigEndian.PutUint64(raw[:], uint64(time.Now().UnixMicro())<<8)
	_, _ = rand.Read(raw[7:]) // It never returns an error.
	return string(k) + encoding.EncodeToString(raw[:])
}

// Valid reports whether id has the form of this kind.
func (k Kind) Valid(id string) bool {
	rest, ok := strings.CutPrefix(id, string(k))
	return ok && len(rest) == length && strings.Trim(rest, alphabet) == ""
}
