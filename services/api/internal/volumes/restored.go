package volumes

import (
	"context"

	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

// GiveUpSaves frees the volumes whose writers have ended, in a database that no replica serves. It asks no host.
func GiveUpSaves(ctx context.Context, st *store.Store, reason string) error {
	s := &Service{life: ctx}
	s.Store, s.Events = st, new(events.Log)
	rows, err := st.VolumesOfEndedWriters(ctx)
	if err != nil {
		return err
	}
	for _, row := range rows {
		failure := changesLost(row.Sandbox, reason)
		if needsNoSave(row.Sandbox) {
			failure = ""
		}
		if err := s.free(row.Sandbox, row.Volume, failure); err != nil {
			return err
		}
	}
	return nil
}
