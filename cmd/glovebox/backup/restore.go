package backup

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sys/unix"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
	"github.com/glovebox-dev/glovebox/cmd/glovebox/supervisor"
	"github.com/glovebox-dev/glovebox/internal/dump"
	"github.com/glovebox-dev/glovebox/internal/postgres"
	"github.com/glovebox-dev/glovebox/services/api"
	"github.com/glovebox-dev/glovebox/services/gate"
	"github.com/glovebox-dev/glovebox/services/hostagent/spool"
	"github.com/glovebox-dev/glovebox/services/ledger"
)

// restored is what `glovebox restore` reports.
type restored struct {
	Data    string    `json:"data"`
	TakenAt time.Time `json:"takenAt"`
	// Version is that of the Glovebox which took the backup.
	Version string   `json:"version"`
	LeftOut []string `json:"leftOut,omitempty"`
	// MissingObjects counts those that a row names and its bucket lacked when the backup was taken.
	MissingObjects int `json:"missingObjects"`
}

func (a about) leftOut() []string {
	return slices.DeleteFunc(slices.Clone(api.BucketFolders), func(name string) bool { return slices.Contains(a.Buckets, name) })
}

func restore(ctx context.Context, backup, data string) (report restored, err error) {
	if err := checkEmpty(data); err != nil {
		return report, err
	}
	// A named pipe must not make this wait.
	file, err := os.OpenFile(backup, os.O_RDONLY|unix.O_NONBLOCK, 0)
	if err != nil {
		return report, err
	}
	defer file.Close()
	from, err := verify(ctx, file)
	if err != nil {
		return report, fmt.Errorf("%s cannot be restored: %w", backup, err)
	}
	defer from.close()
	report = restored{TakenAt: from.about.TakenAt, Version: from.about.Version, LeftOut: from.about.leftOut()}
	err = fillFolder(ctx, data, func(home instance.Instance, root *os.Root) error {
		report.Data = home.Data
		return withPostgres(ctx, home, func(cluster *postgres.Cluster, _ string) (err error) {
			r := &restorer{from: from, root: root, cluster: cluster, urls: map[string]string{}}
			if err = r.unpack(ctx); err == nil {
				report.MissingObjects, err = r.settle(ctx)
			}
			return err
		})
	})
	if err != nil {
		return report, fmt.Errorf("%s cannot be restored: %w", backup, err)
	}
	return report, nil
}

type restorer struct {
	from    *reader
	root    *os.Root
	cluster *postgres.Cluster
	// urls has the owner's of each database that has been met. The last of them is being loaded.
	urls    map[string]string
	loading string
	loader  *dump.Loader
	// spooled are files that wait for the ledger's database.
	spooled []string
}

func (r *restorer) unpack(ctx context.Context) error {
	defer r.closeLoader()
	if err := r.root.Mkdir(bucketsFolder, 0o711); err != nil {
		return err
	}
	for _, name := range api.BucketFolders {
		if slices.Contains(r.from.about.Buckets, name) {
			if err := r.root.Mkdir(path.Join(bucketsFolder, name), 0o700); err != nil {
				return err
			}
		}
	}
	for {
		name, err := r.from.next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return err
		}
		if err := r.place(ctx, name); err != nil {
			return fmt.Errorf("%.200q: %w", name, err)
		}
	}
	for _, name := range databases {
		if r.urls[name] == "" {
			return fmt.Errorf("it lacks the database %s", name)
		}
	}
	return nil
}

func (r *restorer) place(ctx context.Context, name string) error {
	kind, rest, _ := strings.Cut(name, "/")
	first, last, nested := strings.Cut(rest, "/")
	switch {
	case kind == spoolMembers && rest != "" && !nested:
		waiting := path.Join(supervisor.RestoringFolder, rest)
		r.spooled = append(r.spooled, waiting)
		return r.write(waiting, 0o600, 0o700)
	case kind == databaseMembers && last == layoutMember && migrations[first] != nil && r.urls[first] == "":
		return r.beginDatabase(ctx, first)
	case kind == databaseMembers && nested && first == r.loading:
		return r.loader.Load(ctx, strings.TrimSuffix(last, path.Ext(last)), r.from)
	case kind == keyMembers && isKey(rest):
		return r.write(rest, 0o600, 0o700)
	case kind == bucketMembers && nested && slices.Contains(api.BucketFolders, first) && slices.Contains(r.from.about.Buckets, first):
		return r.write(path.Join(bucketsFolder, rest), 0o644, 0o755)
	}
	return errors.New("no backup has such a file there")
}

func (r *restorer) write(name string, mode, folderMode fs.FileMode) error {
	if err := r.root.MkdirAll(path.Dir(name), folderMode); err != nil {
		return err
	}
	file, err := r.root.OpenFile(name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, r.from)
	return errors.Join(err, file.Close())
}

func (r *restorer) beginDatabase(ctx context.Context, name string) (err error) {
	r.closeLoader()
	var layout dump.Layout
	if err := r.from.decode(&layout); err != nil {
		return err
	}
	if name == "ledger" {
		_, r.urls[name], err = r.cluster.GuardedDatabase(ctx, name)
	} else {
		r.urls[name], err = r.cluster.Database(ctx, name)
	}
	if err != nil {
		return err
	}
	r.loading = name
	if r.loader, err = dump.NewLoader(ctx, r.urls[name], migrations[name], layout); errors.Is(err, dump.ErrNewer) {
		return fmt.Errorf("%w; restore it with Glovebox %.64q or later", err, r.from.about.Version)
	}
	return err
}

func (r *restorer) closeLoader() {
	if r.loader != nil {
		r.loader.Close()
	}
}

// settle makes what was unpacked safe to start.
func (r *restorer) settle(ctx context.Context) (missingObjects int, err error) {
	if err := errors.Join(api.Restored(ctx, r.urls["api"]), gate.Restored(ctx, r.urls["gate"]), ledger.Restored(ctx, r.urls["ledger"])); err != nil {
		return 0, err
	}
	// At another path the new folder is another host, which may not report the old one's sandboxes.
	for _, name := range r.spooled {
		records, err := r.root.ReadFile(name)
		if err != nil {
			return 0, err
		}
		if err := ledger.TakeOver(ctx, r.urls["ledger"], r.from.about.HostID, spool.Events(records)); err != nil {
			return 0, fmt.Errorf("give the ledger the host's spool: %w", err)
		}
	}
	return api.FitBuckets(ctx, r.urls["api"], filepath.Join(r.root.Name(), bucketsFolder))
}
