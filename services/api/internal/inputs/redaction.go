package inputs

import (
	"errors"
	"io"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/redact"
)

func patternsOf(p *auth.Principal) (redact.Patterns, error) {
	patterns, err := redact.ParsePatterns(p.Tenant.RedactPatterns)
	if err != nil {
		return nil, fault.Precondition("an admin must correct the tenant's redact_patterns: %v", err)
	}
	return patterns, nil
}

// redacted returns at most that many bytes of redacted content, which came in field.
func redacted(patterns redact.Patterns, field, name string, content []byte, most int) ([]byte, error) {
	content, err := patterns.Bytes(name, content, most)
	if errors.Is(err, redact.ErrTooLarge) {
		return nil, fault.Invalid(field, "%.64q is larger than the %d bytes left for it once redacted; split it, or stream it with AddInput", name, most)
	}
	return content, blame(field, name, err)
}

// Redacting returns a streamed input with the built-in kinds and the tenant's patterns redacted.
func Redacting(p *auth.Principal, name string, source io.Reader) (io.Reader, error) {
	patterns, err := patternsOf(p)
	if err != nil {
		return nil, err
	}
	return blamingReader{patterns.Reader(name, source), name}, nil
}

type blamingReader struct {
	redacted io.Reader
	name     string
}

func (r blamingReader) Read(into []byte) (int, error) {
	n, err := r.redacted.Read(into)
	return n, blame("data", r.name, err)
}

// blame makes a refusal the caller's fault, and leaves any other error as it is.
func blame(field, name string, err error) error {
	if refusal, ok := errors.AsType[redact.Refusal](err); ok {
		return fault.Invalid(field, "%.64q cannot be redacted: %s", name, refusal)
	}
	return err
}
