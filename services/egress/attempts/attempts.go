// Package attempts remembers what one sandbox has tried to reach, in bounded memory.
package attempts

import (
	"cmp"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
)

// The protocols of an attempt.
const (
	HTTPS       = "https"
	HTTP        = "http"
	Passthrough = "passthrough"
	TCP         = "tcp"
)

const (
	// Most is how many denials are kept, and how many others. The one that was tried longest ago makes room.
	Most = 256
	// maxPaths is how many allowed paths of one host and method are kept before they are folded into their common folder.
	maxPaths = 8
	// maxText bounds each string, since the guest chooses them.
	maxText = 1024
)

// Attempt is a connection, or with Method a request.
type Attempt struct {
	Host                          string
	Port                          uint16
	Protocol, Method, Path, Scope string
}

type denial struct {
	Attempt
	reason, fix string
}

// group is the allowed attempts that differ only in their paths.
type group struct {
	paths map[string]time.Time
	// folder is set, with its final slash, in place of paths that grew too many.
	folder string
	last   time.Time
}

// Log is safe for concurrent use. Its zero value is empty.
type Log struct {
	mu      sync.Mutex
	denials map[denial]time.Time
	allowed map[Attempt]*group
}

// Denied records a refusal, with the rule that would have prevented it.
func (l *Log) Denied(attempt Attempt, reason, fix string) {
	attempt.Method, attempt.Path = clean(attempt.Method), clean(attempt.Path)
	if fix != clean(fix) {
		fix = ""
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.denials == nil {
		l.denials = map[denial]time.Time{}
	}
	l.denials[denial{attempt, clean(reason), fix}] = time.Now()
	evict(l.denials, func(at time.Time) time.Time { return at })
}

// Allowed records what was let out.
func (l *Log) Allowed(attempt Attempt) {
	path := attempt.Path
	attempt.Path, attempt.Method = "", attempt.Method[:min(len(attempt.Method), maxText)]
	now := time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	g := l.allowed[attempt]
	if g == nil {
		if l.allowed == nil {
			l.allowed = map[Attempt]*group{}
		}
		attempt.Method = clean(attempt.Method)
		g = &group{paths: map[string]time.Time{}, last: now}
		l.allowed[attempt] = g
		evict(l.allowed, func(g *group) time.Time { return g.last })
	}
	g.add(path, now)
}

func (g *group) add(path string, now time.Time) {
	if g.last = now; g.paths == nil {
		g.widen(path)
		return
	}
	kept := clean(path)
	if g.paths[kept] = now; len(g.paths) > maxPaths || kept != path {
		g.folder = kept
		for path := range g.paths {
			g.widen(path)
		}
		g.widen(path) // As it was written, which cleaning may have changed.
		g.paths = nil
	}
}

func (g *group) widen(path string) {
	for g.folder != "/" && (!strings.HasSuffix(g.folder, "/") || !strings.HasPrefix(path, g.folder)) {
		g.folder = cmp.Or(g.folder[:strings.LastIndexByte(strings.TrimSuffix(g.folder, "/"), '/')+1], "/")
	}
}

func evict[K comparable, V any](entries map[K]V, when func(V) time.Time) {
	if len(entries) <= Most {
		return
	}
	var oldest K
	var oldestAt time.Time
	for key, value := range entries {
		if at := when(value); oldestAt.IsZero() || at.Before(oldestAt) {
			oldest, oldestAt = key, at
		}
	}
	delete(entries, oldest)
}

// Since returns what was last tried at or after a time, oldest first.
func (l *Log) Since(since time.Time) []*egressv1.Attempt {
	l.mu.Lock()
	defer l.mu.Unlock()
	var denials, others []dated
	add := func(list *[]dated, d denial, at time.Time) {
		if !at.Before(since) {
			*list = append(*list, dated{at, &egressv1.Attempt{
				Host: d.Host, Port: uint32(d.Port), Protocol: d.Protocol, Method: d.Method, Path: d.Path, Scope: d.Scope, Denial: d.reason, Fix: d.fix,
			}})
		}
	}
	for d, at := range l.denials {
		add(&denials, d, at)
	}
	for attempt, g := range l.allowed {
		if g.paths == nil {
			attempt.Path = g.folder + "**"
			add(&others, denial{Attempt: attempt}, g.last)
		}
		for path, at := range g.paths {
			attempt.Path = path
			add(&others, denial{Attempt: attempt}, at)
		}
	}
	byAge := func(a, b dated) int { return a.at.Compare(b.at) }
	slices.SortFunc(others, byAge)
	var found []*egressv1.Attempt
	for _, d := range slices.SortedFunc(slices.Values(append(denials, others[max(0, len(others)-Most):]...)), byAge) {
		found = append(found, d.attempt)
	}
	return found
}

type dated struct {
	at      time.Time
	attempt *egressv1.Attempt
}

// clean returns a copy that is short, valid and free of control characters.
func clean(text string) string {
	return strings.Clone(strings.Map(func(r rune) rune {
		if unicode.IsControl(r) {
			return unicode.ReplacementChar
		}
		return r
	}, strings.ToValidUTF8(text[:min(len(text), maxText)], "\uFFFD")))
}
