package redact

import (
	"regexp"
	"strings"
)

// phones are written with a country code or with separators. Digits alone are more often an id.
var phones = []*regexp.Regexp{
	regexp.MustCompile(`\+[1-9](?:[ .-]?\(?\d\)?){7,14}\b`),
	regexp.MustCompile(`(?:\b1[ .-]?)?\(\d{3}\)[ .-]?\d{3}[ .-]?\d{4}\b`),
	regexp.MustCompile(`(?:1[ .-])?\d{3}[ .-]\d{3}[ .-]\d{4}\b`),
	// National forms with a trunk zero.
	regexp.MustCompile(`(?:0\d{1,4}|\(0\d{1,4}\))[ -]\d{3,4}[ -]?\d{3,4}\b`),
	regexp.MustCompile(`0\d(?:[ .]\d\d){4}\b`),
}

// numbers finds card and phone numbers, looking only where enough digits stand together.
func numbers(text []byte) (found []match) {
	const fewestDigits = 8
	for start := 0; start < len(text); start++ {
		end, digits := start, 0
		for ; end < len(text) && (isDigit(text[end]) || strings.IndexByte(" +().-", text[end]) >= 0); end++ {
			if isDigit(text[end]) {
				digits++
			}
		}
		if digits >= fewestDigits {
			found = appendPhones(appendCards(found, text, start, end), text, start, end)
		}
		start = end
	}
	return found
}

func appendPhones(found []match, text []byte, start, end int) []match {
	// One byte more shows whether the last digit ends a word.
	run := text[start:min(end+1, len(text))]
	for _, phone := range phones {
		for at := 0; ; {
			place := phone.FindIndex(run[at:])
			if place == nil {
				break
			}
			from, to := start+at+place[0], start+at+place[1]
			// A zero after a hyphen goes on with the number before it.
			continued := text[from] == '0' && follows(text, from, '-') || follows(text, from, '.')
			if !isDigit(text[from]) || beginsWord(text, from) && !continued {
				found = append(found, match{from, to, "phone"})
			}
			// Numbers can stand so close that one match takes in the start of the next.
			at += place[0] + 1
		}
	}
	return found
}

// appendCards tries each run of digit groups, so that a number beside a card's cannot hide it.
func appendCards(found []match, text []byte, start, end int) []match {
	const shortest, longest, shortestGroup = 13, 19, 3
	for first := start; first < end; first++ {
		if text[first] < '2' || text[first] > '6' || !beginsWord(text, first) || follows(text, first, '.') {
			continue
		}
		digits := make([]byte, 0, longest+1)
		for at := first; ; at++ {
			group := at
			for ; at < end && isDigit(text[at]) && len(digits) <= longest; at++ {
				digits = append(digits, text[at]-'0')
			}
			if len(digits) >= shortest && len(digits) <= longest && at > group && endsWord(text, at) && luhn(digits) {
				found = append(found, match{first, at, "card"})
			}
			if at-group < shortestGroup || len(digits) >= longest || at == end || strings.IndexByte(" -.", text[at]) < 0 {
				break
			}
		}
	}
	return found
}

// follows reports whether text[at] comes after a digit and mark, as a fraction does after its point.
func follows(text []byte, at int, mark byte) bool {
	return at > 1 && text[at-1] == mark && isDigit(text[at-2])
}

func luhn(digits []byte) bool {
	sum := 0
	for i, digit := range digits {
		if (len(digits)-i)%2 == 0 {
			digit = digit*2/10 + digit*2%10
		}
		sum += int(digit)
	}
	return sum%10 == 0
}
