package presets

import (
	"io/fs"
	"regexp"
	"slices"
)

var (
	// aptSource matches the line that holds the addresses, in the one-line format and in deb822.
	aptSource = regexp.MustCompile(`(?im)^[ \t]*(?:deb(?:-src)?[ \t]|URIs:)[^#\n]*`)
	aptURL    = regexp.MustCompile(`[\s:](https?://\S+)`)
)

// findApt sets no variable: apt takes its addresses only from the template's sources.
func findApt(m machine, p *preset, override []string) {
	for _, address := range override {
		p.download(address, true)
	}
	if len(override) > 0 {
		return
	}
	own := aptSources(m.files)
	for _, address := range aptSources(m.template) {
		// A template alone must not be able to open a private address.
		p.download(address, slices.ContainsFunc(own, func(other string) bool { return hostOf(other) == hostOf(address) }))
	}
}

func aptSources(files fs.FS) []string {
	var addresses []string
	for _, content := range readAll(files, "etc/apt/sources.list", "etc/apt/sources.list.d/*.list", "etc/apt/sources.list.d/*.sources") {
		for _, line := range aptSource.FindAllString(content, -1) {
			for _, match := range aptURL.FindAllStringSubmatch(line, -1) {
				addresses = append(addresses, match[1])
			}
		}
	}
	return addresses
}
