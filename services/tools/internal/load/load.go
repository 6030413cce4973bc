// Package load bounds the work that one replica has under way for a key, for a tenant and in all.
package load

import (
	"fmt"
	"sync"
)

// Amount is a number of things under way, and the bytes that they hold.
type Amount struct{ Count, Bytes int }

// Limits are the most that may be under way.
type Limits struct {
	// Of names the things in an error, as in "calls".
	Of                   string
	Key, Tenant, Replica Amount
}

// Meter counts what is under way. Its zero value is ready, and it is safe for concurrent use.
type Meter struct {
	mu   sync.Mutex
	held map[holder]Amount
}

// holder has no key for a tenant, and no tenant for the replica.
type holder struct{ tenant, key string }

// Admit counts one more thing of a size until release is called, or says which limit it would pass.
func (m *Meter) Admit(limits Limits, tenant, key string, size int) (release func(), err error) {
	holders := [...]holder{{tenant, key}, {tenant, ""}, {}}
	m.mu.Lock()
	defer m.mu.Unlock()
	for i, most := range [...]Amount{limits.Key, limits.Tenant, limits.Replica} {
		who := [...]string{"this key", "this tenant", "the tool layer"}[i]
		if held := m.held[holders[i]]; held.Count >= most.Count {
			return nil, fmt.Errorf("%s has %d %s under way, which is the limit", who, most.Count, limits.Of)
		} else if held.Bytes+size > most.Bytes {
			return nil, fmt.Errorf("the %s that %s has under way would hold more than %d MiB, which is the limit", limits.Of, who, most.Bytes>>20)
		}
	}
	return m.take(holders[:], Amount{1, size}), nil
}

// Hold counts bytes that it is too late to refuse, until release is called.
func (m *Meter) Hold(tenant, key string, size int) (release func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.take([]holder{{tenant, key}, {tenant, ""}, {}}, Amount{0, size})
}

func (m *Meter) take(holders []holder, more Amount) (release func()) {
	m.add(holders, more)
	return func() {
		m.mu.Lock()
		defer m.mu.Unlock()
		m.add(holders, Amount{-more.Count, -more.Bytes})
	}
}

func (m *Meter) add(holders []holder, more Amount) {
	if m.held == nil {
		m.held = map[holder]Amount{}
	}
	for _, h := range holders {
		if m.held[h] = (Amount{m.held[h].Count + more.Count, m.held[h].Bytes + more.Bytes}); m.held[h] == (Amount{}) {
			delete(m.held, h)
		}
	}
}
