package dump

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/pressly/goose/v3"
)

// ErrNewer means that a dump has a migration which this program lacks.
var ErrNewer = errors.New("it was written by a newer Glovebox")

// Loader fills one database.
type Loader struct {
	conn   *pgx.Conn
	layout Layout
}

// NewLoader gives an empty database the schema that a dump had, by the folder `migrations` of
// files, and no rows. The service applies the later migrations when it opens the database.
func NewLoader(ctx context.Context, url string, files fs.FS, layout Layout) (*Loader, error) {
	conn, err := pgx.Connect(ctx, url)
	if err != nil {
		return nil, err
	}
	l := &Loader{conn, layout}
	if err = migrateTo(ctx, conn.Config(), files, layout.Migration); err == nil {
		err = l.prepare(ctx)
	}
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func migrateTo(ctx context.Context, config *pgx.ConnConfig, files fs.FS, last int64) error {
	conn := stdlib.OpenDB(*config)
	defer conn.Close()
	migrations, err := fs.Sub(files, "migrations")
	if err != nil {
		return err
	}
	provider, err := goose.NewProvider(goose.DialectPostgres, conn, migrations)
	if err != nil {
		return err
	}
	if !slices.ContainsFunc(provider.ListSources(), func(known *goose.Source) bool { return known.Version == last }) {
		return fmt.Errorf("%w, with migration %d", ErrNewer, last)
	}
	_, err = provider.UpTo(ctx, last)
	return err
}

func (l *Loader) prepare(ctx context.Context) error {
	var batch pgx.Batch
	// A migration may have inserted rows, which the dump has too.
	for _, table := range slices.Backward(l.layout.Tables) {
		batch.Queue("DELETE FROM " + qualified(table.Name))
	}
	for name, value := range l.layout.Sequences {
		batch.Queue("SELECT setval($1::text::regclass, $2)", qualified(name), value)
	}
	if _, err := l.conn.Exec(ctx, textForms); err != nil {
		return err
	}
	return l.conn.SendBatch(ctx, &batch).Close()
}

// Load adds a piece from [Table.Read]. Tables must come in the layout's order.
func (l *Loader) Load(ctx context.Context, table string, piece io.Reader) error {
	at := slices.IndexFunc(l.layout.Tables, func(t Table) bool { return t.Name == table })
	if at < 0 {
		return fmt.Errorf("its layout has no table %q", table)
	}
	_, err := l.conn.PgConn().CopyFrom(ctx, piece, "COPY "+l.layout.Tables[at].withColumns()+" FROM STDIN")
	return err
}

// Close ends the connection. What was loaded is committed.
func (l *Loader) Close() { _ = l.conn.Close(context.Background()) }
