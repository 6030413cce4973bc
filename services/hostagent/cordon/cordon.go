// Package cordon keeps, on the host's disk, whether an operator has taken it out of
// service. So the host refuses sandboxes from its first instant, whatever the API or a scheduler believes.
package cordon

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"sync"
	"sync/atomic"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/keyfile"
)

type record struct {
	On       bool  `json:"on"`
	Revision int64 `json:"revision"`
}

// Switch is safe for concurrent use.
type Switch struct {
	path  string
	apply func(on bool)

	setting sync.Mutex
	// current is read without the lock, so that a slow disk holds up no heartbeat.
	current atomic.Pointer[record]
}

// Open reads what an earlier host agent recorded. It calls apply with that, and with each later change.
func Open(path string, apply func(on bool)) (*Switch, error) {
	var earlier record
	encoded, err := os.ReadFile(path)
	if err == nil {
		err = json.Unmarshal(encoded, &earlier)
	}
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, fmt.Errorf("%s says whether this host is cordoned, and cannot be read: %w. Remove it; the API then tells the host again", path, err)
	}
	s := &Switch{path: path, apply: apply}
	apply(earlier.On)
	s.current.Store(&earlier)
	return s, nil
}

// Set ignores a setting that is not newer than the host's.
func (s *Switch) Set(to *hostv1.Cordon) error {
	s.setting.Lock()
	defer s.setting.Unlock()
	next := record{On: to.GetOn(), Revision: to.GetRevision()}
	if next.Revision <= s.current.Load().Revision {
		return nil
	}
	encoded, err := json.Marshal(next)
	if err == nil {
		err = keyfile.Replace(s.path, encoded, os.Getuid(), os.Getgid())
	}
	// A host is often cordoned because its disk is full or failing. It then refuses sandboxes all the same, and the API repeats the call.
	if err == nil || next.On {
		s.apply(next.On)
	}
	if err != nil {
		s.current.Store(&record{On: next.On || s.current.Load().On, Revision: s.current.Load().Revision})
		return fmt.Errorf("record the cordon: %w", err)
	}
	s.current.Store(&next)
	return nil
}

// Report is for a heartbeat.
func (s *Switch) Report() *hostv1.Cordon {
	current := s.current.Load()
	return &hostv1.Cordon{On: current.On, Revision: current.Revision}
}
