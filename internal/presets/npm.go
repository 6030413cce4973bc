package presets

import (
	"cmp"
	"errors"
	"os"
	"regexp"
	"strings"
)

// npmDefault matches the registry in npm's config definitions, before and since npm 10.
var npmDefault = regexp.MustCompile(`(?:define|Definition)\('registry',\s*\{\s*default:\s*'([^']+)'`)

func findNpm(m machine, p *preset, override []string) {
	if len(override) > 1 {
		p.err = errors.New("npm takes one registry")
		return
	}
	values := settings(read(m.files, "/etc/npmrc"), read(m.files, "/usr/etc/npmrc"), read(m.files, "/usr/local/etc/npmrc"),
		read(m.files, m.getenv("NPM_CONFIG_GLOBALCONFIG")), read(m.files, cmp.Or(m.getenv("NPM_CONFIG_USERCONFIG"), m.home(".npmrc"))))
	registry := cmp.Or(m.getenv("NPM_CONFIG_REGISTRY"), os.Expand(values["registry"], m.getenv))
	if registry != "" || len(override) > 0 {
		p.env["NPM_CONFIG_REGISTRY"] = p.download(append(override, registry)[0], true).String()
	} else if public := npmDefault.FindStringSubmatch(m.npmDefinitions()); public != nil {
		p.download(public[1], false)
	}
	// An audit is a POST, so each install would report a refusal.
	p.env["NPM_CONFIG_AUDIT"] = "false"
}

func (m machine) npmDefinitions() string {
	const config = "/@npmcli/config/lib/definitions/definitions.js"
	var patterns []string
	for _, modules := range []string{"usr/local/lib/node_modules", "usr/lib/node_modules", "usr/share/nodejs"} {
		patterns = append(patterns, modules+"/npm/lib/utils/config/definitions.js", modules+"/npm/node_modules"+config, modules+config)
	}
	return strings.Join(readAll(m.template, patterns...), "\n")
}
