package database

import (
	"errors"
	"io"
	"net"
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

// away reports whether a connection failed for a reason that time may cure, unlike a wrong password or certificate.
func away(err error) bool {
	if refusal, ok := errors.AsType[*pgconn.PgError](err); ok {
		// SQLSTATE classes 53 and 57: no room, and starting or stopping.
		return strings.HasPrefix(refusal.Code, "53") || strings.HasPrefix(refusal.Code, "57")
	}
	_, network := errors.AsType[net.Error](err)
	return network || errors.Is(err, errSilent) || errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF)
}
