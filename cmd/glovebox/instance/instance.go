// Package instance finds the files of one `glovebox up`, and talks to it.
package instance

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"os"
	"path/filepath"
)

// RunRoot holds the sockets of every instance on the machine.
const RunRoot = "/run/glovebox"

// DefaultData is the data folder when no flag names one.
func DefaultData() string { return cmp.Or(os.Getenv("GLOVEBOX_DATA"), "/var/lib/glovebox") }

// Instance is named by its data folder.
type Instance struct {
	// Data is the folder's absolute path, with no link in it.
	Data string
	// HostID follows from Data, so a restart finds what a crash left, and a
	// copy of the folder is another host.
	HostID string
}

// At returns the instance of a data folder, which must exist.
func At(data string) (Instance, error) {
	data, err := filepath.Abs(data)
	if err == nil {
		data, err = filepath.EvalSymlinks(data)
	}
	if err != nil {
		return Instance{}, err
	}
	sum := sha256.Sum256([]byte(data))
	return Instance{Data: data, HostID: hex.EncodeToString(sum[:6])}, nil
}

// DataPath is the path of a file in the data folder.
func (i Instance) DataPath(name string) string { return filepath.Join(i.Data, name) }

// RunDir holds what lasts only while the instance runs. Its path is short enough for sockets.
func (i Instance) RunDir() string { return filepath.Join(RunRoot, i.HostID) }

// RunPath is the path of a file in RunDir.
func (i Instance) RunPath(name string) string { return filepath.Join(i.RunDir(), name) }

// AdminEnv is the file that gives clients the URL and the operator's key.
func (i Instance) AdminEnv() string { return i.DataPath("admin.env") }

// ControlSocket admits root and the user who started the instance.
func (i Instance) ControlSocket() string { return i.RunPath("control.sock") }
