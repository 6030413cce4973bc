package backup

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
	"github.com/glovebox-dev/glovebox/cmd/glovebox/supervisor"
	"github.com/glovebox-dev/glovebox/internal/dump"
	"github.com/glovebox-dev/glovebox/internal/postgres"
	"github.com/glovebox-dev/glovebox/services/api"
)

// taken is what `glovebox backup` reports.
type taken struct {
	Path    string    `json:"path"`
	Bytes   int64     `json:"bytes"`
	TakenAt time.Time `json:"takenAt"`
	// LeftOut are the buckets that lie elsewhere than in the data folder.
	LeftOut []string `json:"leftOut,omitempty"`
}

func take(ctx context.Context, data, file, version string) (report taken, err error) {
	if _, err := os.Stat(filepath.Join(data, postgresFolder)); errors.Is(err, fs.ErrNotExist) {
		return report, fmt.Errorf("%s is not the data folder of a `glovebox up`; name one with --data", data)
	}
	home, err := supervisor.OpenDataFolder(data)
	if err != nil {
		return report, err
	}
	if err := supervisor.CheckWhole(home); err != nil {
		return report, err
	}
	w, err := create(file)
	if err != nil {
		return report, err
	}
	defer w.discard()
	t := &taker{writer: w, home: home, about: about{Version: version, HostID: home.HostID}}
	if err := reachPostgres(ctx, home, func(sockets string) error { return t.addAll(ctx, sockets) }); err != nil {
		return report, err
	}
	size, err := w.finish()
	return taken{Path: file, Bytes: size, TakenAt: t.about.TakenAt, LeftOut: t.about.leftOut()}, err
}

// reachPostgres passes on the socket folder of a running instance, or else runs the cluster itself.
func reachPostgres(ctx context.Context, home instance.Instance, use func(sockets string) error) error {
	release, err := supervisor.Claim(ctx, home)
	if err == nil {
		defer release()
		return withPostgres(ctx, home, func(_ *postgres.Cluster, sockets string) error { return use(sockets) })
	} else if !errors.Is(err, supervisor.ErrInUse) {
		return err
	}
	if status, _ := home.Status(ctx); status.State != instance.Running {
		return fmt.Errorf("the Glovebox in %s is starting, stopping or being backed up; try again shortly", home.Data)
	}
	return use(supervisor.DatabaseSockets(home))
}

type taker struct {
	*writer
	home  instance.Instance
	about about
}

// addAll keeps the order that the package's comment explains.
func (t *taker) addAll(ctx context.Context, sockets string) (err error) {
	var holds []*api.BucketHold
	for _, name := range api.BucketFolders {
		folder := filepath.Join(t.home.DataPath(bucketsFolder), name)
		// A link leads to a folder of the operator's, as a flag does.
		if info, err := os.Lstat(folder); errors.Is(err, fs.ErrNotExist) || err == nil && !info.IsDir() {
			continue
		} else if _, err := os.Lstat(folder + api.MovedSuffix); err == nil {
			continue
		}
		hold, holdErr := api.HoldBucket(ctx, folder)
		if holdErr != nil {
			return fmt.Errorf("hold the %s bucket: %w", name, holdErr)
		}
		defer func() { err = errors.Join(err, hold.Release()) }()
		holds, t.about.Buckets = append(holds, hold), append(t.about.Buckets, name)
	}
	t.about.TakenAt = time.Now().UTC().Truncate(time.Second)
	if err := t.addJSON(ctx, aboutMember, t.about); err != nil {
		return err
	}
	if err := t.addMatches(ctx, spoolMembers, t.home.DataPath(spoolFolder), "*"); err != nil {
		return fmt.Errorf("copy the host's spool: %w", err)
	}
	if err := t.addDatabases(ctx, sockets); err != nil {
		return err
	}
	if err := t.addMatches(ctx, keyMembers, t.home.Data, keyPatterns...); err != nil {
		return fmt.Errorf("copy the keys: %w", err)
	}
	for i, name := range t.about.Buckets {
		err := holds[i].Walk(func(object string, content *os.File) error {
			return t.addFile(ctx, path.Join(bucketMembers, name, object), content)
		})
		if err != nil {
			return fmt.Errorf("copy the %s bucket: %w", name, err)
		}
	}
	return nil
}

// addMatches leaves out a file that is deleted before its turn, and a folder that is missing.
func (t *taker) addMatches(ctx context.Context, members, folder string, patterns ...string) error {
	for _, pattern := range patterns {
		within, pattern := path.Split(pattern)
		entries, err := os.ReadDir(filepath.Join(folder, within))
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		for _, entry := range entries {
			if matches, _ := path.Match(pattern, entry.Name()); !matches || entry.IsDir() {
				continue
			}
			file, err := os.Open(filepath.Join(folder, within, entry.Name()))
			if err == nil {
				err = errors.Join(t.addFile(ctx, path.Join(members, within, entry.Name()), file), file.Close())
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return err
			}
		}
	}
	return nil
}

func (t *taker) addDatabases(ctx context.Context, sockets string) error {
	cut, err := postgres.OpenCut(ctx, sockets, databases...)
	if err != nil {
		return err
	}
	defer cut.Close()
	for i, name := range databases {
		if err := t.addDatabase(ctx, path.Join(databaseMembers, name), cut[i]); err != nil {
			return fmt.Errorf("copy the database %s: %w", name, err)
		}
		// Its busiest tables cannot be vacuumed until this, and the log may take long to copy.
		cut[i : i+1].Close()
	}
	return nil
}

func (t *taker) addDatabase(ctx context.Context, members string, conn *pgx.Conn) error {
	layout, err := dump.Describe(ctx, conn)
	if err != nil {
		return err
	}
	if err := t.addJSON(ctx, path.Join(members, layoutMember), layout); err != nil {
		return err
	}
	for _, table := range layout.Tables {
		number := 0
		err := table.Read(ctx, conn, func(piece []byte) error {
			number++
			return t.addBytes(ctx, fmt.Sprintf("%s/%s.%d", members, table.Name, number), piece)
		})
		if err != nil {
			return err
		}
	}
	return nil
}
