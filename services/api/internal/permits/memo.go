package permits

import (
	"crypto/sha256"
	"sync"
)

// memoEntries bounds a memo. Most traffic repeats a few policies, so forgetting any one entry will do.
const memoEntries = 256

// memo remembers a pure function's results by the hash of its input. The zero memo is empty.
type memo[Result any] struct {
	mu      sync.Mutex
	results map[[sha256.Size]byte]Result
}

// get returns the result for input, and remembers it unless compute fails.
func (m *memo[Result]) get(input []byte, compute func() (Result, error)) (Result, error) {
	key := sha256.Sum256(input)
	m.mu.Lock()
	result, known := m.results[key]
	m.mu.Unlock()
	if known {
		return result, nil
	}
	result, err := compute()
	if err != nil {
		return result, err
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.results == nil {
		m.results = map[[sha256.Size]byte]Result{}
	}
	for old := range m.results {
		if len(m.results) < memoEntries {
			break
		}
		delete(m.results, old)
	}
	m.results[key] = result
	return result, nil
}
