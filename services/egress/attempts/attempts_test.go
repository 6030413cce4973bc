package attempts

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
)

func TestEveryAllowedPathStaysCovered(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		var log Log
		paths := rapid.SliceOfN(rapid.StringMatching(`(/[ab\x{85}]{0,2}){1,4}`), 1, 30).Draw(t, "paths")
		for _, path := range paths {
			log.Allowed(Attempt{Host: "shop.example", Method: "GET", Path: path})
		}
		kept := log.Since(time.Time{})
		for _, path := range paths {
			if len(kept) > maxPaths || !slices.ContainsFunc(kept, func(a *egressv1.Attempt) bool {
				folder, folded := strings.CutSuffix(a.Path, "**")
				return a.Path == path || folded && strings.HasPrefix(path, folder)
			}) {
				t.Fatalf("%q is not in %v", path, kept)
			}
		}
	})
}

func TestDenialsAreBoundedAndPrintable(t *testing.T) {
	var log Log
	for n := range 2 * Most {
		log.Denied(Attempt{Path: fmt.Sprint("/", n, "\x1b\xff", strings.Repeat("é", maxText))}, "no", "")
	}
	kept := log.Since(time.Time{})
	for _, a := range kept {
		if len(kept) != Most || len(a.Path) > 3*maxText || !utf8.ValidString(a.Path) || strings.ContainsFunc(a.Path, unicode.IsControl) {
			t.Fatalf("%d are kept, among them %q", len(kept), a.Path)
		}
	}
	if len(kept) == 0 {
		t.Error("none is kept")
	}
}
