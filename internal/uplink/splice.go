package uplink

import (
	"io"
	"sync"
)

// Splice copies between two streams until both directions have ended, and
// closes them. If either fails, abort must break both, so that no cut looks like an end.
func Splice(a, b Stream, abort func()) {
	var copies sync.WaitGroup
	for _, ends := range [][2]Stream{{a, b}, {b, a}} {
		copies.Go(func() {
			if pour(ends[0], ends[1]) != nil {
				abort()
			}
		})
	}
	copies.Wait()
	_, _ = a.Close(), b.Close()
}

// pour's buffer starts small, since most connections carry little.
func pour(to, from Stream) error {
	for buffer := make([]byte, 4<<10); ; {
		n, err := from.Read(buffer)
		if n > 0 {
			if _, err := to.Write(buffer[:n]); err != nil {
				return err
			}
		}
		switch {
		case err == io.EOF: //nolint:errorlint // A wrapped one is a cut.
			return to.CloseWrite()
		case err != nil:
			return err
		case n == len(buffer) && n < 64<<10:
			buffer = make([]byte, 64<<10)
		}
	}
}
