package presets

import (
	"cmp"
	"regexp"
	"strings"
)

// goProxyEntry matches an entry of GOPROXY and the separator, which says when to try the next.
var goProxyEntry = regexp.MustCompile(`([^,|\s]+)\s*([,|]?)`)

func findGo(m machine, p *preset, override []string) {
	proxies, mirror := m.goSetting("GOPROXY")
	if len(override) > 0 {
		proxies, mirror = strings.Join(override, ","), true
	}
	var usable string
	for _, entry := range goProxyEntry.FindAllStringSubmatch(proxies, -1) {
		// Go never looks past these two, and `direct` could lead to any host.
		if entry[1] == "off" || entry[1] == "direct" {
			break
		}
		if !strings.HasPrefix(entry[1], "file:") {
			usable += p.download(withScheme(entry[1]), mirror).String() + entry[2]
		}
	}
	if usable == "" {
		return
	}
	p.env["GOPROXY"] = strings.TrimRight(usable, ",|")

	// The form is NAME[+KEY] [URL].
	sums, mirror := m.goSetting("GOSUMDB")
	switch words := strings.Fields(sums); {
	case len(words) == 0:
	case words[0] == "off":
		p.env["GOSUMDB"] = "off"
	case len(words) == 1:
		name, _, _ := strings.Cut(words[0], "+")
		p.download(withScheme(name), mirror)
		p.env["GOSUMDB"] = words[0]
	default:
		p.env["GOSUMDB"] = words[0] + " " + p.download(withScheme(words[1]), mirror).String()
	}
}

// goSetting returns a variable as `go env` would, and whether the operator set it.
func (m machine) goSetting(name string) (string, bool) {
	key := strings.ToLower(name)
	own := settings(read(m.files, cmp.Or(m.getenv("GOENV"), m.config("go/env"))))
	if value := cmp.Or(m.getenv(name), own[key]); value != "" {
		return value, true
	}
	for _, root := range m.goRoots {
		if value := settings(read(m.files, root+"/go.env"))[key]; root != "" && value != "" {
			return value, false
		}
	}
	return settings(readAll(m.template, "usr/lib/go-*/go.env", "usr/local/go/go.env")...)[key], false
}

func withScheme(address string) string {
	if strings.Contains(address, "://") {
		return address
	}
	return "https://" + address
}
