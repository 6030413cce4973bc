package policy

import (
	"strconv"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/document"
)

const (
	defaultWrites = 100
	maxWrites     = 1_000_000_000
	maxRequests   = 1_000_000_000_000
	maxUploadMiB  = 1_000_000_000
)

// Limits bound what a task sends, across its sandboxes and hosts.
type Limits struct {
	// Writes counts risky writes.
	Writes uint32
	// Requests counts each request and each uninspected connection that is let out. UploadBytes
	// counts all that is sent: targets, headers, bodies and tunnels. Nil means no limit.
	Requests, UploadBytes *int64
}

// Equal reports whether both set the same limits.
func (l Limits) Equal(other Limits) bool {
	same := func(a, b *int64) bool { return a == nil && b == nil || a != nil && b != nil && *a == *b }
	return l.Writes == other.Writes && same(l.Requests, other.Requests) && same(l.UploadBytes, other.UploadBytes)
}

// limits is the `limits` section. What was not written is nil.
type limits struct{ writes, requests, uploadMiB *int64 }

// Limits returns the task's limits, with their defaults.
func (p *Policy) Limits() Limits {
	l := Limits{Writes: defaultWrites}
	if p.limits.writes != nil {
		l.Writes = uint32(*p.limits.writes)
	}
	if p.limits.requests != nil {
		l.Requests = new(*p.limits.requests)
	}
	if p.limits.uploadMiB != nil {
		l.UploadBytes = new(*p.limits.uploadMiB << 20)
	}
	return l
}

// HasLimits reports whether the policy sets any limit.
func (p *Policy) HasLimits() bool { return p.limits != limits{} }

func (l *limits) read(r *reader, section value) {
	r.mapping(section, fields{
		"writes":     func(v value) { l.writes = new(r.whole(v, 0, maxWrites)) },
		"requests":   func(v value) { l.requests = new(r.whole(v, 0, maxRequests)) },
		"upload_mib": func(v value) { l.uploadMiB = new(r.whole(v, 0, maxUploadMiB)) },
	})
}

// whole reads decimal digits, and the ".0" that programs add. 1,000 and 1.000 mean different things in different countries.
func (r *reader) whole(v value, least, most int64) int64 {
	expected := "a whole number from " + strconv.FormatInt(least, 10) + " to " + strconv.FormatInt(most, 10) + ", in digits only"
	text, ok := r.text(v, expected)
	n, err := strconv.ParseInt(strings.TrimSuffix(strings.TrimSpace(text), ".0"), 10, 64)
	if ok && (err != nil || n < least || n > most) {
		r.fail(v, "expected %s, found %s", expected, document.Quote(text))
	}
	return n
}
