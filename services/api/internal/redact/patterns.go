package redact

import (
	"errors"
	"fmt"
	"regexp"
	"regexp/syntax"
	"strings"
	"time"
	"unicode/utf8"
)

const (
	maxPatterns     = 32
	maxPatternBytes = 1 << 10
	// maxInstructions bounds a compiled pattern, and so the work for each byte of text.
	maxInstructions = 1000
	// patience bounds the search of one window: finding every match can take RE2 quadratic time.
	patience = 20 * time.Second
)

var kindName = regexp.MustCompile(`^[a-z][a-z0-9_]{0,31}$`)

// Patterns are a tenant's own kinds of match. With none, only the built-in kinds are redacted.
type Patterns []pattern

type pattern struct {
	kind string
	// alone is the pattern, and following the same after one character that gives ^ and \b their context.
	alone, following *regexp.Regexp
}

// ParsePatterns reads a `NAME: RE2` from each line that is not blank or a # comment.
func ParsePatterns(text string) (patterns Patterns, err error) {
	for i, line := range strings.Split(text, "\n") {
		if line = strings.TrimSpace(line); line == "" || line[0] == '#' {
			continue
		}
		if len(patterns) == maxPatterns {
			return nil, fmt.Errorf("line %d: there may be at most %d patterns", i+1, maxPatterns)
		}
		parsed, err := parsePattern(line)
		if err != nil {
			return nil, fmt.Errorf("line %d: %w", i+1, err)
		}
		patterns = append(patterns, parsed)
	}
	return patterns, nil
}

func parsePattern(line string) (p pattern, err error) {
	kind, source, ok := strings.Cut(line, ":")
	if p.kind, source = strings.TrimSpace(kind), strings.TrimSpace(source); !ok || !kindName.MatchString(p.kind) {
		return p, errors.New("write `NAME: RE2`, such as `employee_id: EMP-\\d{6}`, with a name of up to 32 lower-case letters, digits and underscores")
	}
	if len(source) > maxPatternBytes {
		return p, fmt.Errorf("a pattern may have at most %d bytes", maxPatternBytes)
	}
	// Without OneLine, ^ and $ match at each line, wherever a window begins.
	tree, err := syntax.Parse(source, syntax.Perl&^syntax.OneLine)
	if err != nil {
		return p, err
	}
	if program, err := syntax.Compile(tree.Simplify()); err != nil || len(program.Inst) > maxInstructions {
		return p, errors.New("the pattern is too complex; use smaller repeat counts, or split it")
	}
	if p.alone, err = regexp.Compile(tree.String()); err != nil {
		return p, err
	}
	if p.alone.MatchString("") {
		return p, errors.New("the pattern matches empty text; make it match at least one character")
	}
	p.following, err = regexp.Compile(`(?s:.)(` + tree.String() + `)`)
	return p, err
}

func (patterns Patterns) find(text []byte) (found []match, err error) {
	deadline := time.Now().Add(patience)
	for _, p := range patterns {
		for at := 0; at < len(text); {
			if time.Now().After(deadline) {
				return nil, Refusal(fmt.Sprintf("the tenant's pattern %s is too slow on it; an admin must simplify that", p.kind))
			}
			place := p.next(text, at)
			if place == nil {
				break
			}
			if at = place[1]; place[0] < at {
				found = append(found, match{place[0], at, p.kind})
			} else {
				_, size := utf8.DecodeRune(text[at:])
				at += size
			}
		}
		found = merge(found) // It keeps the list within the window's size.
	}
	return found, nil
}

// next returns the first match that starts at or after at.
func (p pattern) next(text []byte, at int) []int {
	place := p.alone.FindIndex(text[at:])
	if place != nil && place[0] == 0 && at > 0 {
		_, size := utf8.DecodeLastRune(text[:at])
		at -= size
		if place = p.following.FindSubmatchIndex(text[at:]); place != nil {
			place = place[2:4]
		}
	}
	if place == nil {
		return nil
	}
	return []int{at + place[0], at + place[1]}
}
