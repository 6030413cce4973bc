package sandbox

import (
	"context"
	"log/slog"
	"os"
	"sync"
)

const (
	// maxFolders bounds how many snapshots are on the host's disk at once. Others wait their turn.
	maxFolders = 4
	// maxTenantFolders keeps one tenant's queue from holding up the pauses and resumes of all.
	maxTenantFolders = maxFolders - 1
)

// folders has a place for each snapshot on the disk.
type folders struct {
	all chan struct{}

	mu     sync.Mutex
	shares map[string]*folderShare // by tenant
}

type folderShare struct {
	places chan struct{}
	users  int
}

func newFolders() *folders {
	return &folders{all: make(chan struct{}, maxFolders), shares: map[string]*folderShare{}}
}

// shareOf returns a tenant's places, which stand until its last user has left.
func (f *folders) shareOf(tenant string) (places chan struct{}, leave func()) {
	f.mu.Lock()
	defer f.mu.Unlock()
	share := f.shares[tenant]
	if share == nil {
		share = &folderShare{places: make(chan struct{}, maxTenantFolders)}
		f.shares[tenant] = share
	}
	share.users++
	return share.places, func() {
		f.mu.Lock()
		defer f.mu.Unlock()
		if share.users--; share.users == 0 {
			delete(f.shares, tenant)
		}
	}
}

// PrepareFolders makes the folder for snapshots in transit, without what a crash left there.
func PrepareFolders(path string) error {
	if err := os.RemoveAll(path); err != nil {
		return err
	}
	return os.MkdirAll(path, 0o700)
}

// withFolder lends an empty private folder on the host's disk. The context bounds only the wait for it.
func (t *Table) withFolder(ctx context.Context, tenant string, use func(*os.File) error) error {
	share, leave := t.folders.shareOf(tenant)
	defer leave()
	for _, places := range []chan struct{}{share, t.folders.all} {
		select {
		case places <- struct{}{}:
			defer func() { <-places }()
		case <-ctx.Done():
			return context.Cause(ctx)
		}
	}
	path, err := os.MkdirTemp(t.SnapshotDir, "")
	if err != nil {
		return err
	}
	defer func() {
		if err := os.RemoveAll(path); err != nil {
			slog.Error("a snapshot stays on the host's disk until the next start", "error", err)
		}
	}()
	folder, err := os.Open(path)
	if err != nil {
		return err
	}
	defer folder.Close()
	return use(folder)
}
