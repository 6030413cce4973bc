// Package page cuts lists into pages that stay correct while items are added.
package page

import (
	"encoding/base64"

	"github.com/glovebox-dev/glovebox/internal/fault"
)

const (
	defaultSize = 100
	// maxBytes ends a page of large items early.
	maxBytes = 4 << 20
	// weighedBatch bounds how many large items are read past that point.
	weighedBatch = 32
)

// Newest is the position before the first item of a list that runs from the highest id down.
const Newest = "~"

// Request is the part of a list request that asks for a page.
type Request interface {
	GetPageSize() uint32
	GetPageToken() string
}

// List is a sequence ordered by key.
type List[T any] struct {
	// Start is the position of the first page.
	Start string
	// Valid reports whether a position from a token can be a key.
	Valid func(string) bool
	Key   func(T) string
	// Fetch returns up to count items that follow a position.
	Fetch func(position string, count int32) ([]T, error)
	// Bytes is an item's size. It is set for lists whose items can be large.
	Bytes func(T) int
}

// Page returns the page that req asks for, and the token of the next if there is one.
func (l List[T]) Page(req Request) (items []T, next string, err error) {
	position := l.Start
	if token := req.GetPageToken(); token != "" {
		key, err := base64.RawURLEncoding.DecodeString(token)
		if position = string(key); err != nil || !l.Valid(position) {
			return nil, "", fault.Invalid("page_token", "this is not a next_page_token of this list")
		}
	}
	size := int(req.GetPageSize())
	if size == 0 {
		size = defaultSize
	}
	for bytes := 0; ; {
		count := size + 1 - len(items)
		if l.Bytes != nil {
			count = min(count, weighedBatch)
		}
		batch, err := l.Fetch(position, int32(count))
		if err != nil {
			return nil, "", err
		}
		for _, item := range batch {
			if len(items) == size || bytes >= maxBytes {
				return items, base64.RawURLEncoding.EncodeToString([]byte(position)), nil
			}
			items, position = append(items, item), l.Key(item)
			if l.Bytes != nil {
				bytes += l.Bytes(item)
			}
		}
		if len(batch) < count {
			return items, "", nil
		}
	}
}
