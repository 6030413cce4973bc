package redact

import (
	"bytes"
	"cmp"
	"iter"
	"slices"
	"unicode"
	"unicode/utf8"
)

// match is text[start:end], which is never empty.
type match struct {
	start, end int
	kind       string
}

// find returns the matches in text, in order. Those that overlap become one, of the first one's kind.
func find(text []byte, patterns Patterns) ([]match, error) {
	own, err := patterns.find(text)
	if err != nil {
		return nil, err
	}
	return merge(slices.Concat(privateKeys(text), tokens(text), emails(text), numbers(text), own)), nil
}

func merge(all []match) []match {
	slices.SortStableFunc(all, func(a, b match) int { return cmp.Or(a.start-b.start, b.end-a.end) })
	merged := all[:0]
	for _, m := range all {
		if last := len(merged) - 1; last >= 0 && m.start < merged[last].end {
			merged[last].end = max(merged[last].end, m.end)
		} else {
			merged = append(merged, m)
		}
	}
	return merged
}

// occurrences yields each place where word begins.
func occurrences(text []byte, word string) iter.Seq[int] {
	return func(yield func(int) bool) {
		for at, wanted := 0, []byte(word); ; at++ {
			i := bytes.Index(text[at:], wanted)
			if at += i; i < 0 || !yield(at) {
				return
			}
		}
	}
}

// spanAfter returns the end of the characters from at on that are ok, within most bytes.
func spanAfter(text []byte, at, most int, ok func(rune) bool) int {
	end := at
	for end < len(text) && end-at < most {
		r, size := utf8.DecodeRune(text[end:])
		if !ok(r) {
			break
		}
		end += size
	}
	return end
}

// spanBefore is spanAfter backwards.
func spanBefore(text []byte, at, most int, ok func(rune) bool) int {
	start := at
	for start > 0 && at-start < most {
		r, size := utf8.DecodeLastRune(text[:start])
		if !ok(r) {
			break
		}
		start -= size
	}
	return start
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isAlphanumeric(c byte) bool { return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' }

func isLetter(r rune) bool { return unicode.IsLetter(r) || unicode.IsMark(r) }

// beginsWord reports whether text[at] does not continue a word. A written-out \n, as in a log, ends one.
func beginsWord(text []byte, at int) bool {
	return at == 0 || !isAlphanumeric(text[at-1]) || at > 1 && text[at-2] == '\\'
}

func endsWord(text []byte, at int) bool { return at == len(text) || !isAlphanumeric(text[at]) }
