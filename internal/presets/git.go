package presets

import "net/http"

// codeHosts give each host's shape of a repository's path. It is as tight as the
// host allows, so that the POST cannot reach a form whose URL merely ends alike.
var codeHosts = []struct{ url, repository string }{
	{"https://github.com", "*/*"},
	{"https://gitlab.com", "**/*.git"},
	{"https://bitbucket.org", "*/*"},
	{"https://codeberg.org", "*/*"},
}

func findGit(_ machine, p *preset, override []string) {
	fetch := func(address string, mirror bool, refs, pack string) {
		p.allow(address, mirror, []string{http.MethodGet, http.MethodHead}, refs+"/info/refs")
		p.allow(address, mirror, []string{http.MethodPost}, pack+"/git-upload-pack")
	}
	for _, address := range override {
		fetch(address, true, "**", "**")
	}
	if len(override) > 0 {
		return
	}
	for _, host := range codeHosts {
		// A name without .git may be redirected to the one with it.
		fetch(host.url, false, "**", host.repository)
	}
}
