package authority

import (
	"bytes"
	"errors"
	"path/filepath"
	"testing"
)

func TestTenantsShareNoCertificate(t *testing.T) {
	a, err := Open(filepath.Join(t.TempDir(), "authority"))
	if err != nil {
		t.Fatal(err)
	}
	first, firstErr := a.Certificate("acme", "shop.example")
	again, againErr := a.Certificate("acme", "shop.example")
	rivals, rivalsErr := a.Certificate("rival", "shop.example")
	if err := errors.Join(firstErr, againErr, rivalsErr); err != nil {
		t.Fatal(err)
	}
	if !bytes.Equal(again.Certificate[0], first.Certificate[0]) || bytes.Equal(rivals.Certificate[0], first.Certificate[0]) {
		t.Error("a certificate must be kept for its own tenant, and for no other")
	}
}
