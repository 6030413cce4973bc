package pack

import (
	"errors"
	"regexp"
	"regexp/syntax"

	"github.com/santhosh-tekuri/jsonschema/v6"
)

// maxPatternSize bounds the patterns of one schema together. Matching takes up to a pattern's size for each byte.
const maxPatternSize = 100_000

type sizedPattern struct {
	*regexp.Regexp
	size int
}

// PatternSize counts the parts of a pattern with its repetitions written out, without writing them out.
func PatternSize(pattern string) (int, error) {
	parsed, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return 0, err
	}
	return sizeOf(parsed), nil
}

func sizeOf(part *syntax.Regexp) int {
	size := 0
	if part.Op == syntax.OpLiteral {
		size = len(part.Rune)
	}
	for _, inner := range part.Sub {
		size += sizeOf(inner)
	}
	if part.Op == syntax.OpRepeat {
		return size * max(part.Min, part.Max, 1)
	}
	return max(size, 1+len(part.Sub))
}

// compilePattern also reads the values that have `format: regex`.
func compilePattern(pattern string) (jsonschema.Regexp, error) {
	size, err := PatternSize(pattern)
	if err != nil {
		return nil, err
	} else if size > maxPatternSize {
		return nil, errors.New("too large")
	}
	compiled, err := regexp.Compile(pattern)
	return sizedPattern{compiled, size}, err
}

func matchSteps(pattern jsonschema.Regexp, text string) int {
	sized, _ := pattern.(sizedPattern)
	return len(text) * sized.size / bytesPerStep
}
