package sandbox

import (
	"context"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

func TestOneTenantsSnapshotsLeaveRoomForAnother(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		table := NewTable(Config{SnapshotDir: t.TempDir()})
		busy, stop := context.WithCancel(t.Context())
		defer stop()
		for range 3 * maxFolders {
			go func() {
				_ = table.withFolder(busy, "busy", func(*os.File) error { return waitFor(busy, nil) })
			}()
		}
		synctest.Wait()
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if err := table.withFolder(ctx, "other", func(*os.File) error { return nil }); err != nil {
			t.Errorf("another tenant got no folder: %v", err)
		}
		stop()
		synctest.Wait()
		if places, shares := len(table.folders.all), len(table.folders.shares); places+shares > 0 {
			t.Errorf("%d places and %d shares are left", places, shares)
		}
	})
}
