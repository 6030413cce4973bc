package policy

import (
	"path"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/glovebox-dev/glovebox/internal/document"
)

// Linux's limits, in bytes.
const (
	maxPath = 4095
	maxName = 255
)

// pathRule is one entry of a list of paths.
type pathRule struct {
	at value
	// path is absolute and clean.
	path string
	// folder is whether it was written as one.
	folder bool
}

func (r *reader) paths(list value) []pathRule {
	var rules []pathRule
	for _, entry := range r.ruleList(list) {
		written, ok := r.text(entry, "a path")
		if !ok {
			continue
		}
		plain := written
		if strings.HasSuffix(written, "/**") {
			plain = strings.TrimSuffix(written, "**")
		}
		if problem := pathProblem(plain); problem != "" {
			r.fail(entry, "%s %s", document.Quote(written), problem)
			continue
		}
		rules = append(rules, pathRule{at: entry, path: path.Clean(plain), folder: strings.HasSuffix(plain, "/")})
	}
	return rules
}

// severalPaths matches what YAML reads as one string when a list lacks its brackets or dashes.
var severalPaths = regexp.MustCompile(`[,; ]/`)

// variable matches what a shell would expand and a policy does not.
var variable = regexp.MustCompile(`\$[A-Z_]{2}`)

// pathProblem also refuses legal paths that are almost surely slips, because a
// denial of the wrong path would protect nothing and say nothing.
func pathProblem(p string) string {
	switch {
	case strings.ContainsFunc(p, isInvisible):
		return "holds a NUL, a line break or another invisible character"
	case strings.TrimSpace(p) != p:
		return "starts or ends with a space"
	case strings.HasPrefix(p, "~"), strings.HasPrefix(p, "$HOME"):
		return "must be absolute; the home folder is /home/user"
	case !strings.HasPrefix(p, "/"):
		return "must be an absolute path inside the sandbox, such as /workspace/data"
	case strings.ContainsAny(p, "*?[]{}"):
		return "is a pattern, which cannot be enforced; name each file or folder (only a final /** is understood)"
	case strings.Contains(p, `\`):
		return "holds a backslash; separate folders with /"
	case severalPaths.MatchString(p):
		return "looks like several paths; write them as a list, such as [/a, /b]"
	case strings.HasSuffix(p, ","), strings.HasSuffix(p, ";"):
		return "ends with a separator; entries on lines of their own need none"
	case variable.MatchString(p):
		return "holds a variable, which is not expanded; write the path out"
	case len(p) > maxPath:
		return "is longer than Linux allows (4095 bytes)"
	case slices.ContainsFunc(strings.Split(p, "/"), func(name string) bool { return len(name) > maxName }):
		return "has a name longer than Linux allows (255 bytes)"
	}
	return ""
}

// isInvisible includes what copying from a web page or a wrong encoding leaves behind.
// The two joiners are not: Persian and emoji are spelled with them.
func isInvisible(c rune) bool {
	joiner := c == '\u200c' || c == '\u200d'
	return document.IsControl(c) || unicode.Is(unicode.Cf, c) && !joiner || c == unicode.ReplacementChar
}
