package engine

import (
	"strings"
	"sync"
)

// Bounds on what a sandbox can make an engine remember.
const (
	maxCached   = 512
	maxKeyBytes = 512
)

// cache remembers answers. Its tables are apart so that a crawl of one host does not evict the others.
type cache struct {
	// byHost has keys without a path, and for a connection without a method.
	byHost table
	// byPath and byMatches serve hosts whose rules look at the path. The second has [pathFacts] in its place.
	byPath, byMatches table
}

type table struct {
	mu      sync.RWMutex
	answers map[Request]*answer
}

func (t *table) get(key Request) *answer {
	t.mu.RLock()
	defer t.mu.RUnlock()
	return t.answers[key]
}

func (t *table) put(key Request, a *answer) {
	if len(key.Host)+len(key.Method)+len(key.Override)+len(key.Path) > maxKeyBytes {
		return
	}
	// The strings may be slices of a far larger request.
	for _, text := range []*string{&key.Host, &key.Method, &key.Override, &key.Path} {
		*text = strings.Clone(*text)
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	if t.answers == nil {
		t.answers = map[Request]*answer{}
	}
	if len(t.answers) >= maxCached {
		// A map's order is random, so this evicts at random.
		for victim := range t.answers {
			delete(t.answers, victim)
			break
		}
	}
	t.answers[key] = a
}
