package simulator

import "time"

// Call is a sort of call of a scheduler, by what came of it.
type Call int

const (
	// Placing is a request that got a host at once.
	Placing Call = iota
	// Queueing is one that had to wait.
	Queueing
	// Refusing is one that met a full queue, or the end of its wait.
	Refusing
	// Explaining is one that no host could ever serve.
	Explaining
	// Hearing is a heartbeat, from its bytes on, that answered no request.
	Hearing
	// Serving is one that did.
	Serving
	calls
)

// Meter sums up what calls cost.
type Meter struct {
	// Clock is read before and after each call.
	Clock func() time.Duration
	// Spent is less the cost of reading the clock.
	Spent [calls]time.Duration
	Count [calls]int
	// Served is how many requests the heartbeats answered, and Placed how many got a host by any call.
	Served, Placed int
}

// time runs one call, which says what sort it was and how many requests it answered.
func (m *Meter) time(do func() (Call, int)) {
	if m == nil {
		do()
		return
	}
	earlier, began := m.Clock(), m.Clock()
	call, count := do()
	m.Spent[call] += m.Clock() - began - (began - earlier)
	if m.Count[call]++; call == Serving {
		m.Served += count
	}
}

// Total is the cost of all calls.
func (m *Meter) Total() (sum time.Duration) {
	for _, spent := range m.Spent {
		sum += spent
	}
	return sum
}
