package redact

import (
	"bytes"
	"regexp"
	"strings"
)

// jwtPrefix is `{"` in base64.
const jwtPrefix = "eyJ"

// tokenShapes are keys known by their prefix. Where a shape has a group, only that is the key.
var tokenShapes = []struct {
	prefixes []string
	rest     *regexp.Regexp
}{
	{[]string{"AKIA", "ASIA"}, anchored(`[A-Z0-9]{16}\b`)},
	{[]string{"aws_secret_access_key", "AWS_SECRET_ACCESS_KEY", "SecretAccessKey"}, anchored(`["' ]{0,8}[=:]["' ]{0,8}([A-Za-z0-9/+]{40,})`)},
	{[]string{"ghp_", "gho_", "ghu_", "ghs_", "ghr_", "npm_", "hf_", "gbx_"}, anchored(`[A-Za-z0-9]{30,}`)},
	{[]string{"sk_live_", "sk_test_", "rk_live_", "rk_test_", "whsec_"}, anchored(`[A-Za-z0-9]{16,}`)},
	{[]string{"github_pat_", "glpat-", "sk-", "hvs.", "xoxa-", "xoxb-", "xoxp-", "xoxr-", "xoxs-", "xapp-"}, anchored(`[\w-]{20,}`)},
	{[]string{"AIza", "pypi-"}, anchored(`[\w-]{35,}`)},
	{[]string{jwtPrefix}, anchored(`[\w-]{7,}(?:\.[\w-]*){2,4}`)},
}

func anchored(pattern string) *regexp.Regexp { return regexp.MustCompile(`^` + pattern) }

func tokens(text []byte) (found []match) {
	for _, shape := range tokenShapes {
		for _, prefix := range shape.prefixes {
			searched := 0
			for at := range occurrences(text, prefix) {
				if at < searched || !beginsWord(text, at) {
					continue
				}
				from := at + len(prefix)
				place := shape.rest.FindSubmatchIndex(text[from:])
				switch {
				case len(place) > 2:
					found = append(found, match{from + place[2], from + place[3], "key"})
				case place != nil:
					searched = from + len(bytes.TrimRight(text[from:from+place[1]], "."))
					found = append(found, match{at, searched, "key"})
				case prefix == jwtPrefix:
					// This shape alone fails only at the word's end, where a later start would fail too.
					searched = spanAfter(text, from, len(text), inToken)
				}
			}
		}
	}
	return found
}

func inToken(r rune) bool { return r < 0x80 && isAlphanumeric(byte(r)) || r == '-' || r == '_' }

var (
	keyBegins = regexp.MustCompile(`-----BEGIN [A-Z0-9 ]{0,32}PRIVATE KEY(?: BLOCK)?-----`)
	keyEnds   = regexp.MustCompile(`-----END [A-Z0-9 ]{0,32}PRIVATE KEY(?: BLOCK)?-----`)
)

// privateKeys finds PEM and PGP blocks. One that was cut short reaches as far as its text could be a key's.
func privateKeys(text []byte) (found []match) {
	inBlock := func(r rune) bool { return inToken(r) || strings.ContainsRune("+/=:,\\ \t\r\n", r) }
	ends := keyEnds.FindAllIndex(text, -1)
	for _, begin := range keyBegins.FindAllIndex(text, -1) {
		for len(ends) > 0 && ends[0][0] < begin[1] {
			ends = ends[1:]
		}
		switch {
		case len(ends) > 0 && ends[0][1]-begin[0] <= overlapBytes:
			found = append(found, match{begin[0], ends[0][1], "private_key"})
		case len(found) == 0 || found[len(found)-1].end < begin[1]:
			found = append(found, match{begin[0], spanAfter(text, begin[1], len(text), inBlock), "private_key"})
		}
	}
	return found
}
