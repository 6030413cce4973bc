package template

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"
)

func TestPickMirrors(t *testing.T) {
	const (
		vendor = "https://vendor.example/apt/ bookworm main\n"
		debian = "http://mirror.example/debian/ bookworm main\n"
		rest   = "http://mirror.example/debian/ bookworm-updates main\nhttp://mirror.example/security/ bookworm-security main\n"
	)
	both := aptSettings{mirror: "http://mirror.example/debian/", security: "http://mirror.example/security/"}
	for name, c := range map[string]struct {
		targets, origins string
		want             aptSettings
	}{
		"before the first update": {vendor + debian + rest, "", both},
		"after it":                {vendor + debian, "https://vendor.example/apt/ Vendor Inc\nhttp://mirror.example/debian/ Debian\n", aptSettings{mirror: both.mirror}},
		"Ubuntu with a vendor":    {"http://mirror.example/ubuntu/ noble-updates main\nhttps://vendor.example/deb/ stable main\n", "", aptSettings{}},
		"an install disc":         {"cdrom://disc/ bookworm main\n" + debian + rest, "cdrom://disc/ Debian\n", both},
	} {
		if got := pickMirrors(c.targets, c.origins); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
}

func TestAFileOfMirrorsGivesItsFirst(t *testing.T) {
	list := t.TempDir() + "/debian.list"
	if err := os.WriteFile(list, []byte("# http://off.example\nhttps://near.example/debian\tpriority:1\nhttps://far.example/debian\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for uri, want := range map[string]string{
		"mirror+file:" + list + "/":    "https://near.example/debian",
		"mirror+file:/missing.list/":   "mirror+file:/missing.list/",
		"http://plain.example/debian/": "http://plain.example/debian/",
	} {
		if got := firstListed(uri); got != want {
			t.Errorf("%s gave %s, want %s", uri, got, want)
		}
	}
}

func TestProxiesAreCarriedButNotWaysPastSignatures(t *testing.T) {
	const proxies = "Acquire::http::Proxy \"http://proxy.example:3142\";\nAcquire::https::proxy::mirror.example \"DIRECT\";\n"
	got := carriedConfig(proxies+`Acquire::AllowInsecureRepositories "1";
APT::Get::AllowUnauthenticated "true";
Acquire::https::Verify-Peer "false";
Acquire::gpgv::Options "--ignore-time-conflict";
`, "Dir::Etc::netrc='/etc/apt/auth.conf'\n")
	if want := proxies + "Dir::Etc::netrc \"/etc/apt/auth.conf\";\n"; got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
}

func TestProgressIsCondensed(t *testing.T) {
	var out strings.Builder
	r := &report{out: &out, start: time.Now()}
	fmt.Fprint(r, "I: installing remaining pack")
	fmt.Fprint(r, "ages inside the chroot...\n0 upgraded, 60 newly installed, 0 to remove\n", strings.Repeat("Setting up a (1) ...\r\n", 60))
	var said []string
	for line := range strings.Lines(out.String()) {
		_, text, _ := strings.Cut(line, "] ")
		said = append(said, text)
	}
	if got := strings.Join(said, ""); got != "installing tools and languages\nset up 50 of 60 packages\nset up 60 of 60 packages\n" {
		t.Errorf("got %q", got)
	}
}
