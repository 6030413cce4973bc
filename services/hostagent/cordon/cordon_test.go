package cordon

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
)

func TestTheNewestSettingHolds(t *testing.T) {
	path, refusing := filepath.Join(t.TempDir(), "data", "cordon.json"), false
	open := func() *Switch {
		s, err := Open(path, func(on bool) { refusing = on })
		if err != nil {
			t.Fatal(err)
		}
		return s
	}
	set := func(s *Switch, on bool, revision int64, fails, want bool) {
		t.Helper()
		if err := s.Set(&hostv1.Cordon{On: on, Revision: revision}); (err != nil) != fails || refusing != want || s.Report().On != want {
			t.Fatalf("after %v at revision %d: refusing %v, reporting %v, error %v", on, revision, refusing, s.Report(), err)
		}
	}

	s := open()
	set(s, true, 2, true, true) // Its folder is missing.
	set(s, false, 3, true, true)
	if err := os.Mkdir(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	set(s, true, 4, false, true)
	refusing = false
	s = open()
	set(s, false, 3, false, true)
	set(s, false, 5, false, false)

	if err := os.WriteFile(path, []byte("{"), 0o600); err != nil {
		t.Fatal(err)
	}
	if _, err := Open(path, func(bool) {}); err == nil {
		t.Error("a damaged record was taken for none")
	}
}
