package template

import (
	"os"
	"testing"
)

func sharedBase(t *testing.T) Template {
	t.Helper()
	store, err := Open(DefaultCache)
	if err != nil {
		t.Fatal(err)
	}
	if err := store.EnsureBase(t.Context(), os.Stderr); err != nil {
		t.Fatal(err)
	}
	base, err := store.Resolve(Base)
	if err != nil {
		t.Fatal(err)
	}
	return base
}

func TestBase(t *testing.T) { t.Log(sharedBase(t)) }
