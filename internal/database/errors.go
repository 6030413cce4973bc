package database

import (
	"errors"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"
)

// Bug reports whether the database refused a statement for what it said, and
// not because of the database's own state.
func Bug(err error) bool {
	refusal, ok := errors.AsType[*pgconn.PgError](err)
	// SQLSTATE classes 22, 23 and 42: bad data, a broken constraint, bad syntax.
	return ok && (strings.HasPrefix(refusal.Code, "22") || strings.HasPrefix(refusal.Code, "23") || strings.HasPrefix(refusal.Code, "42"))
}
