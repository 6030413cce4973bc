package previews

import (
	"strings"
	"testing"
)

func TestASiteTakesItsSchemeAndPortFromItsURL(t *testing.T) {
	for settings, want := range map[[2]string]string{
		{"http://127.0.0.1:7600", "localhost"}:                "http://a.localhost:7600",
		{"https://previews.example/", "Previews.Example"}:     "https://a.previews.example",
		{"https://balancer.example:443", "previews.example"}:  "https://a.previews.example",
		{"http://[::1]:443", "localhost"}:                     "http://a.localhost:443",
		{"previews.example", "localhost"}:                     "--preview-url",
		{"https://previews.example/path", "localhost"}:        "--preview-url",
		{"https://user@previews.example", "localhost"}:        "--preview-url",
		{"https://previews.example", "*.previews.example"}:    "--preview-domain",
		{"https://previews.example", "previews.example:8443"}: "--preview-domain",
		{"https://previews.example", "127.0.0.1"}:             "--preview-domain",
		{"https://previews.example", ""}:                      "--preview-domain",
	} {
		site, err := NewSite(settings[0], settings[1])
		if err != nil && !strings.HasPrefix(err.Error(), want) || err == nil && site.Origin("a") != want {
			t.Errorf("%q: got %s, %v; want %s", settings, site.Origin("a"), err, want)
		}
	}
}

func TestOnlyAPreviewsHostIsClaimed(t *testing.T) {
	site, label := Site{domain: "previews.example"}, newLabel(80)
	for host, want := range map[string]string{
		label + ".previews.example": label, strings.ToUpper(label) + ".previews.example.:8443": label,
		"previews.example": "", "a." + label + ".previews.example": "", label + ".a.previews.example": "", label + ".previews.example.other.example": "",
		"80-sbx_0123456789abcdefghjkmnpqrs.previews.example": "", "[::1]:7600": "",
	} {
		if got := site.labelOf(host); got != want {
			t.Errorf("%s: got %q, want %q", host, got, want)
		}
	}
}
