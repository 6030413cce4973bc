// Package dump copies a service's database out as rows, and into a new database.
//
// A dump holds no SQL. Its schema is the number of a migration, and its rows are in the
// text format of COPY, so it loads into any version of PostgreSQL and cannot run anything there.
package dump

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"
)

// pieceBytes is when a piece of a table ends, at the end of a row.
const pieceBytes = 4 << 20

// textForms make values read the same whatever a server's or a database's defaults are.
const textForms = `SET client_encoding = 'UTF8'; SET DateStyle = 'ISO'; SET IntervalStyle = 'postgres';
	SET TimeZone = 'UTC'; SET bytea_output = 'hex'; SET extra_float_digits = 3`

// Layout is all of a database but its rows.
type Layout struct {
	// Migration is the last that was applied.
	Migration int64 `json:"migration"`
	// Tables has each after those that it refers to.
	Tables []Table `json:"tables"`
	// Sequences has the last value of each that was used.
	Sequences map[string]int64 `json:"sequences"`
}

// Table leaves out the columns that PostgreSQL computes.
type Table struct {
	Name    string   `json:"name"`
	Columns []string `json:"columns"`
}

func qualified(name string) string { return pgx.Identifier{"public", name}.Sanitize() }

func (t Table) withColumns() string {
	text := qualified(t.Name) + " ("
	for i, column := range t.Columns {
		if i > 0 {
			text += ", "
		}
		text += pgx.Identifier{column}.Sanitize()
	}
	return text + ")"
}

const selectTables = `SELECT c.relname::text,
		ARRAY(SELECT a.attname::text FROM pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped AND a.attgenerated = '' ORDER BY a.attnum),
		ARRAY(SELECT p.relname::text FROM pg_constraint k JOIN pg_class p ON p.oid = k.confrelid WHERE k.conrelid = c.oid AND p.oid <> c.oid)
	FROM pg_class c WHERE c.relnamespace = 'public'::regnamespace AND c.relkind = 'r' AND c.relname <> 'goose_db_version' ORDER BY 1`

// Describe reads the layout. To fit the rows, it must share one snapshot with [Table.Read].
func Describe(ctx context.Context, conn *pgx.Conn) (Layout, error) {
	layout := Layout{Sequences: map[string]int64{}}
	if _, err := conn.Exec(ctx, textForms); err != nil {
		return layout, err
	}
	if err := conn.QueryRow(ctx, `SELECT max(version_id) FROM public.goose_db_version`).Scan(&layout.Migration); err != nil {
		return layout, err
	}
	var name string
	var value int64
	rows, _ := conn.Query(ctx, `SELECT sequencename::text, last_value FROM pg_sequences
		WHERE schemaname = 'public' AND last_value IS NOT NULL AND sequencename NOT LIKE 'goose%'`)
	if _, err := pgx.ForEachRow(rows, []any{&name, &value}, func() error {
		layout.Sequences[name] = value
		return nil
	}); err != nil {
		return layout, err
	}
	rows, _ = conn.Query(ctx, selectTables)
	tables, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (t referrer, err error) {
		err = row.Scan(&t.Name, &t.Columns, &t.refersTo)
		return t, err
	})
	if err == nil {
		layout.Tables, err = parentsFirst(tables)
	}
	return layout, err
}

type referrer struct {
	Table
	refersTo []string
}

func parentsFirst(left []referrer) (sorted []Table, err error) {
	isLeft := func(name string) bool {
		return slices.ContainsFunc(left, func(t referrer) bool { return t.Name == name })
	}
	for len(left) > 0 {
		next := slices.IndexFunc(left, func(t referrer) bool { return !slices.ContainsFunc(t.refersTo, isLeft) })
		if next < 0 {
			return nil, fmt.Errorf("the foreign keys around table %s form a circle", left[0].Name)
		}
		sorted, left = append(sorted, left[next].Table), slices.Delete(left, next, next+1)
	}
	return sorted, nil
}

// Read passes all of a table to keep, in pieces of whole rows. A piece is valid only during the call.
func (t Table) Read(ctx context.Context, conn *pgx.Conn, keep func(piece []byte) error) error {
	rows := &pieces{keep: keep}
	if _, err := conn.PgConn().CopyTo(ctx, rows, "COPY "+t.withColumns()+" TO STDOUT"); err != nil || len(rows.next) == 0 {
		return err
	}
	return keep(rows.next)
}

// pieces relies on PostgreSQL, which sends each row as one message.
type pieces struct {
	keep func([]byte) error
	next []byte
}

func (p *pieces) Write(row []byte) (_ int, err error) {
	if p.next = append(p.next, row...); len(p.next) >= pieceBytes {
		err, p.next = p.keep(p.next), p.next[:0]
	}
	return len(row), err
}
