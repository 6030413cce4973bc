package seed

import (
	"errors"
	"os"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
)

type rig struct {
	*Cache
	t       *testing.T
	planted atomic.Int32
}

func newRig(t *testing.T) *rig {
	cache, err := Open(t.TempDir(), 2)
	if err != nil {
		t.Fatal(err)
	}
	return &rig{Cache: cache, t: t}
}

// use calls during while it has the seed, and reports whether it had to plant it.
func (r *rig) use(key string, during func() error) (planted bool, err error) {
	err = r.Use(r.t.Context(), key, func(folder string) error {
		planted = true
		r.planted.Add(1)
		return errors.Join(during(), os.WriteFile(folder+"/key", []byte(key), 0o600))
	}, func(folder string) error {
		err := during()
		if got, _ := os.ReadFile(folder + "/key"); string(got) != key {
			r.t.Errorf("the seed of %s holds %q", key, got)
		}
		return err
	})
	return planted, err
}

func nothing() error { return nil }

func (r *rig) wantFolders(count int) {
	r.t.Helper()
	if folders, _ := os.ReadDir(r.dir); len(folders) != count {
		r.t.Errorf("there are %d folders, want %d", len(folders), count)
	}
}

func TestASeedIsPlantedOnce(t *testing.T) {
	r := newRig(t)
	var all sync.WaitGroup
	for range 20 {
		all.Go(func() { _, _ = r.use("a", nothing) })
	}
	if all.Wait(); r.planted.Load() != 1 {
		t.Errorf("it was planted %d times", r.planted.Load())
	}
}

func TestTheSeedsUsedLastAreKept(t *testing.T) {
	r, planted := newRig(t), ""
	for key := range strings.SplitSeq("a b a c a b", " ") {
		if fresh, _ := r.use(key, nothing); fresh {
			planted += key
		}
	}
	if r.wantFolders(2); planted != "abcb" {
		t.Errorf("planted %s", planted)
	}
}

func TestASeedThatFailsIsDropped(t *testing.T) {
	r, broken := newRig(t), errors.New("broken")
	for step, c := range []struct {
		failure error
		plants  bool
	}{{broken, true}, {nil, true}, {broken, false}, {nil, true}} {
		if planted, err := r.use("a", func() error { return c.failure }); planted != c.plants || !errors.Is(err, c.failure) {
			t.Errorf("step %d: planted is %t, with %v", step, planted, err)
		}
	}
	r.wantFolders(1)
}

func TestAWipeWaitsForNobodyAndBreaksNobody(t *testing.T) {
	r := newRig(t)
	for _, during := range []func() error{r.Wipe, nothing, r.Wipe} {
		if _, err := r.use("a", during); err != nil {
			t.Fatal(err)
		}
	}
	r.wantFolders(0)
}
