package credential

import (
	"bytes"
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/token"
)

func TestOnlyALargeBodyWaitsForRoom(t *testing.T) {
	ended, cancel := context.WithCancel(t.Context())
	cancel()
	for size, waits := range map[int]bool{0: false, smallBody: false, smallBody + 1: true} {
		r := httptest.NewRequestWithContext(ended, http.MethodPost, "/", bytes.NewReader(make([]byte, size)))
		if err := NewMessage(r, make(chan struct{})).hold(maxSearchedBody); (err != nil) != waits {
			t.Errorf("%d bytes: %v", size, err)
		}
	}
}

// A swap in a body replaces one token, and changes nothing else.
func FuzzFind(f *testing.F) {
	own := token.For("sandbox", "scope")
	f.Add(`{"a": {"key": "T"}, "key" : "T" }`, true)
	f.Add("a=T&key=T", false)
	binding := &egressv1.Binding{Hosts: []string{"shop.example"}, Header: "Authorization", SwapIn: []string{"body:key"}}
	f.Fuzz(func(t *testing.T, body string, isJSON bool) {
		body = strings.ReplaceAll(body, "T", own)
		r := httptest.NewRequest(http.MethodPost, "https://shop.example/", strings.NewReader(body))
		r.Header.Set("Content-Type", map[bool]string{true: jsonType, false: formType}[isJSON])
		m, swaps := NewMessage(r, make(chan struct{}, 1)), 0
		err := m.HoldBodyFor(binding)
		if slot := m.Find(binding, own); slot != nil && err == nil {
			swaps, err = 1, m.Fill(r, slot, NewSecret(binding, &egressv1.Credential{Value: "TheValue"}))
		}
		sent, _ := io.ReadAll(r.Body)
		if err != nil || strings.Count(string(sent), "TheValue") != swaps || strings.Replace(string(sent), "TheValue", own, 1) != body || r.ContentLength != int64(len(sent)) {
			t.Errorf("%q became %q: %v", body, sent, err)
		}
	})
}
