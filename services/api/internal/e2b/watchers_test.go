package e2b

import (
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"connectrpc.com/connect"
)

func TestAFullWatcherGivesWhatItHoldsAndThenAnError(t *testing.T) {
	for _, prefix := range []string{"", strings.Repeat("n", 1000)} {
		w, held := new(watcher), 0
		for ; w.ended == nil; held++ {
			one := change{name: prefix + strconv.Itoa(held)}
			if err := w.hold([]change{one, one}); err != nil {
				w.end(err)
			}
		}
		if w.bytes > maxHeldBytes || held-1 > maxHeldChanges {
			t.Errorf("it took %d changes of %d bytes", held-1, w.bytes)
		}
		if changes, err := w.take(); len(changes) != held-1 || err != nil {
			t.Errorf("got %d of %d changes, and %v", len(changes), held-1, err)
		}
		if _, err := w.take(); connect.CodeOf(err) != connect.CodeOutOfRange {
			t.Errorf("then it gave %v", err)
		}
	}
}

func TestAForgottenWatcherEnds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s, canceled := newWatchers(nil), false
		if err := s.add("id", &watcher{cancel: func() { canceled = true }}); err != nil {
			t.Fatal(err)
		}
		time.Sleep(watcherPatience)
		if synctest.Wait(); !canceled || len(s.bySandbox) > 0 {
			t.Errorf("canceled: %v, with %v left", canceled, s.bySandbox)
		}
	})
}
