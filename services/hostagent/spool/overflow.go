package spool

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"time"
)

// OverflowTo has events that the disk does not take kept in dir, which should be in memory. There they
// outlast this process, though not the machine. Call it once, right after [Open].
func (s *Spool) OverflowTo(dir string) error {
	left, _, err := find(dir)
	s.overflow = dir
	s.adopt(left)
	return err
}

// spill needs the lock, and reports whether all that was unwritten is in the overflow now.
func (s *Spool) spill() bool {
	if s.overflow == "" {
		return false
	}
	path, encoded := filepath.Join(s.overflow, fmt.Sprintf("%016x%s", time.Now().UnixNano(), suffix)), encode(s.unwritten)
	file, err := create(path)
	if err != nil {
		return false
	}
	if _, err = file.Write(encoded); errors.Join(err, file.Close()) != nil {
		_ = os.Remove(path)
		return false
	}
	s.adopt([]segment{{path, int64(len(encoded))}})
	s.unwritten = nil
	return true
}

// NoteDisk says whether the disk is all but full, which stops new work before a write fails.
func (s *Spool) NoteDisk(full bool) (changed bool) { return s.diskFull.Swap(full) != full }
