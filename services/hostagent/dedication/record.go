package dedication

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"time"

	"github.com/glovebox-dev/glovebox/internal/keyfile"
)

const recordVersion = 1

// record is what a restarted host agent must know of its dedication.
type record struct {
	Version int    `json:"version"`
	Tenant  string `json:"tenant,omitempty"`
	// Sandbox and BilledUntil are set while the tenant is being billed.
	Sandbox     string    `json:"sandbox,omitempty"`
	BilledUntil time.Time `json:"billedUntil,omitzero"`
	// Unsynced are events that the spool may not have on its disk yet.
	Unsynced [][]byte `json:"unsynced,omitempty"`
}

func (r record) billing() bool { return !r.BilledUntil.IsZero() }

func load(path string) (r record, err error) {
	encoded, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return r, nil
	} else if err == nil {
		err = json.Unmarshal(encoded, &r)
	}
	if err == nil && r.Version != recordVersion {
		err = fmt.Errorf("it has version %d, and this host agent reads %d", r.Version, recordVersion)
	}
	if err != nil {
		return r, fmt.Errorf("%s says whether this host is dedicated to a tenant, and cannot be read: %w. "+
			"Use the host agent that wrote it, or reboot the host and empty that folder of all but `spool`", path, err)
	}
	return r, nil
}

// save makes next the record, once that would outlast a loss of power.
func (k *Keeper) save(next record) error {
	next.Version = recordVersion
	encoded, err := json.Marshal(next)
	if err == nil {
		err = keyfile.Replace(k.Path, encoded, os.Getuid(), os.Getgid())
	}
	if err != nil {
		return fmt.Errorf("record the host's dedication: %w", err)
	}
	k.record = next
	return nil
}
