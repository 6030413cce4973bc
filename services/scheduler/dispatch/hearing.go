package dispatch

import (
	"time"

	"github.com/glovebox-dev/glovebox/internal/fleet"
)

const (
	// quietFor is how long no new host must have turned up before the roll call counts as answered.
	quietFor = 250 * time.Millisecond
	// roundFor is time for every host to have sent a heartbeat unasked.
	roundFor = 1500 * time.Millisecond
	// deafAfter is a gap in all heartbeats that is more likely this process's fault than the hosts'.
	deafAfter = 2 * time.Second
)

// knowledge is how far the table of hosts can be relied on.
type knowledge int

const (
	// deaf has heard no host since it started, or since it began to lose them all.
	deaf knowledge = iota
	// listening is still meeting hosts, and answers nothing.
	listening
	// informed places a request where no host that it has yet to hear could be much better, and calls none impossible.
	informed
	sure
)

// hearing keeps a replica that is new, or was paused or cut off, from judging by the first few hosts that it hears.
type hearing struct {
	knowledge                knowledge
	began, lastNew, lastBeat time.Time
}

func (h *hearing) hear(isNew bool, now time.Time) {
	if h.lastBeat = now; h.knowledge == deaf {
		h.knowledge, h.began, h.lastNew = listening, now, now
	} else if isNew {
		h.lastNew = now
	}
}

// loseHost is for one that has fallen silent.
func (h *hearing) loseHost(left int, now time.Time) {
	if left == 0 || now.Sub(h.lastBeat) >= deafAfter {
		h.knowledge = deaf
	}
}

// next is when its knowledge will grow by time alone.
func (h *hearing) next() (time.Time, bool) {
	switch h.knowledge {
	case listening: // Hosts may go on joining for ever.
		return h.began.Add(min(h.lastNew.Sub(h.began)+quietFor, fleet.Silence)), true
	case informed:
		return h.began.Add(roundFor), true
	}
	return time.Time{}, false
}

// advance reports whether its knowledge grew.
func (h *hearing) advance(now time.Time) (grew bool) {
	for at, ok := h.next(); ok && !now.Before(at); at, ok = h.next() {
		h.knowledge, grew = h.knowledge+1, true
	}
	return grew
}
