package api

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/glovebox-dev/glovebox/internal/database"
	"github.com/glovebox-dev/glovebox/services/api/internal/artifacts"
	"github.com/glovebox-dev/glovebox/services/api/internal/artifacts/bucket"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/sealed"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/templates"
	"github.com/glovebox-dev/glovebox/services/api/internal/volumes"
)

// BucketFolders are the names of the buckets that lie in the API's data folder.
var BucketFolders = []string{"staging", "published", "templates"}

// MovedSuffix, after the path of such a folder, names a file that says that the bucket is now elsewhere.
const MovedSuffix = ".moved"

// MaxHostCertLife bounds [Config.HostCertLife], so that a restore knows when every certificate has expired.
const MaxHostCertLife = 30 * 24 * time.Hour

// BucketHold keeps the objects of a folder readable for a backup.
type BucketHold = bucket.Hold

// HoldBucket holds the bucket in a folder, which replicas go on using.
func HoldBucket(ctx context.Context, folder string) (*BucketHold, error) {
	return bucket.NewHold(ctx, folder)
}

// Migrations has those of the API's database, in the folder `migrations`.
func Migrations() fs.FS { return store.Migrations() }

// Restored ends all that a restored database would go on with by itself, since
// that may have happened after the backup. No replica may be running. It can be repeated.
func Restored(ctx context.Context, databaseURL string) error {
	const reason = "the instance was restored from a backup"
	if err := database.CheckOf(ctx, databaseURL, "api", "tenants"); err != nil {
		return err
	}
	st, err := store.Open(ctx, databaseURL)
	if err != nil {
		return err
	}
	defer st.Close()
	return errors.Join(
		compute.LoseAll(ctx, st, reason),
		volumes.GiveUpSaves(ctx, st, reason),
		st.DenyWaitingExecutions(ctx, reason+", and this may have run since; check, and ask again"),
		st.CancelOwedResumes(ctx),
		st.OutnumberLaterChanges(ctx),
		st.AbandonUploads(ctx),
		// A link or a token may have been used since, and a browser signed out.
		st.EndEverySession(ctx),
		st.ForgetHostTokens(ctx),
		st.OutlastRenewals(ctx, MaxHostCertLife.Seconds()),
	)
}

// FitBuckets deletes the objects that no row needs from those of [BucketFolders] that data has,
// since nothing else ever would. It counts those that a row needs and they lack. It follows [Restored].
func FitBuckets(ctx context.Context, databaseURL, data string) (missing int, err error) {
	needed, err := neededObjects(ctx, databaseURL)
	if err != nil {
		return 0, err
	}
	for _, name := range BucketFolders {
		folder, unseen := filepath.Join(data, name), map[string]bool{}
		if _, err := os.Stat(folder); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		for _, object := range needed[name] {
			unseen[filepath.Join(folder, object)] = true
		}
		err := filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
			if err == nil && !entry.IsDir() && !unseen[path] {
				err = os.Remove(path)
			}
			delete(unseen, path)
			return err
		})
		if err != nil {
			return 0, fmt.Errorf("tidy the %s bucket: %w", name, err)
		}
		missing += len(unseen)
	}
	return missing, nil
}

// neededObjects lists them by bucket. What it forgets, a restore deletes.
func neededObjects(ctx context.Context, databaseURL string) (map[string][]string, error) {
	st, err := store.Open(ctx, databaseURL)
	if err != nil {
		return nil, err
	}
	defer st.Close()
	staged, published, artifactsErr := artifacts.Objects(ctx, st)
	snapshots, snapshotsErr := st.SnapshotsWithObjects(ctx)
	for _, row := range snapshots {
		staged = append(staged, sealed.Snapshot.ObjectName(row.Tenant, row.ID))
	}
	saves, savesErr := st.VolumeContentsWithObjects(ctx)
	for _, row := range saves {
		staged = append(staged, sealed.Volume.ObjectName(row.Tenant, row.ContentID))
	}
	layers, layersErr := templates.Objects(ctx, st)
	return map[string][]string{"staging": staged, "published": published, "templates": layers}, errors.Join(artifactsErr, snapshotsErr, savesErr, layersErr)
}
