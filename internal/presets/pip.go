package presets

import (
	"cmp"
	"regexp"
	"strings"
)

// pipDefault matches the index and the host of its files in pip's models/index.py.
var pipDefault = regexp.MustCompile(`(?m)^PyPI = PackageIndex\(\s*"([^"]+)",\s*file_storage_domain="([^"]+)"`)

func findPip(m machine, p *preset, override []string) {
	const file = "/pip/_internal/models/index.py"
	public := pipDefault.FindStringSubmatch(strings.Join(readAll(m.template,
		"usr/local/lib/python3*/*-packages"+file, "usr/lib/python3*/*-packages"+file), "\n"))

	var index string
	var extra []string
	if len(override) > 0 {
		index, extra = override[0], override[1:]
	} else {
		index, extra = m.pipSetting("index-url"), strings.Fields(m.pipSetting("extra-index-url"))
	}
	var plain []string
	use := func(address string, mirror bool) string {
		u := p.download(address, mirror)
		if u.Scheme == "http" {
			plain = append(plain, u.Host)
		}
		if public != nil && u.Hostname() == hostOf(public[1]) {
			p.download("https://"+public[2], false)
		}
		return u.String()
	}
	if index != "" {
		p.env["PIP_INDEX_URL"] = use(index, true)
	} else if public != nil {
		use(public[1], false)
	}
	var extras []string
	for _, address := range extra {
		extras = append(extras, use(address, true))
	}
	if len(extras) > 0 {
		p.env["PIP_EXTRA_INDEX_URL"] = strings.Join(extras, " ")
	}
	if len(plain) > 0 {
		// Without it, pip ignores an index on plain HTTP.
		p.env["PIP_TRUSTED_HOST"] = strings.Join(plain, " ")
	}
}

func (m machine) pipSetting(key string) string {
	var contents []string
	if own := m.getenv("PIP_CONFIG_FILE"); own != "/dev/null" {
		for _, name := range []string{"/etc/xdg/pip/pip.conf", "/etc/pip.conf", m.home(".pip/pip.conf"), m.config("pip/pip.conf"), own} {
			contents = append(contents, read(m.files, name))
		}
	}
	values := settings(contents...)
	return cmp.Or(m.getenv("PIP_"+strings.ReplaceAll(key, "-", "_")), values["install."+key], values["global."+key])
}
