package redact

import (
	"bytes"
	"strings"
	"unicode"
)

// longestPart bounds each side of an address, far above what mail allows.
const longestPart = 1 << 10

func emails(text []byte) (found []match) {
	inDomain := func(r rune) bool { return isLetter(r) || unicode.IsDigit(r) || r == '.' || r == '-' }
	inMailbox := func(r rune) bool { return inDomain(r) || strings.ContainsRune("_%+'", r) }
	for _, sign := range []string{"@", "%40"} {
		for at := range occurrences(text, sign) {
			from := at + len(sign)
			end := from + domainLength(text[from:spanAfter(text, from, longestPart, inDomain)])
			if end == from {
				continue
			}
			mailbox := bytes.TrimLeft(text[spanBefore(text, at, longestPart, inMailbox):at], "'.")
			if len(mailbox) > 0 {
				found = append(found, match{at - len(mailbox), end, "email"})
			}
		}
	}
	return found
}

// domainLength measures the longest start of name that ends in a dot and two or more letters.
func domainLength(name []byte) int {
	for dot := len(name); ; {
		if dot = bytes.LastIndexByte(name[:dot], '.'); dot <= 0 {
			return 0
		}
		if end := spanAfter(name, dot+1, len(name), isLetter); end-dot > 2 {
			return end
		}
	}
}
