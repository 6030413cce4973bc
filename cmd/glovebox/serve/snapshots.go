package serve

import (
	"errors"
	"time"

	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/services/api"
)

// snapshotSettings bound what the API keeps of snapshots and paused sandboxes.
type snapshotSettings struct {
	ttl        time.Duration
	count, mib uint32
}

func (s *snapshotSettings) addFlags(flags *pflag.FlagSet) {
	flags.DurationVar(&s.ttl, "snapshot-ttl", 0, "longest time that a snapshot is kept, or a sandbox stays paused (default 168h)")
	flags.Uint32Var(&s.count, "max-snapshots", 0, "most snapshots and paused sandboxes of one tenant (default 1000)")
	flags.Uint32Var(&s.mib, "max-snapshots-mib", 0, "most that one tenant stores of them (default 20480)")
}

func (s *snapshotSettings) check() error {
	if s.ttl < 0 {
		return errors.New("--snapshot-ttl must be positive")
	}
	return nil
}

func (s *snapshotSettings) limits() api.SnapshotLimits {
	return api.SnapshotLimits{KeepFor: s.ttl, TenantSnapshots: int64(s.count), TenantBytes: int64(s.mib) << 20}
}
