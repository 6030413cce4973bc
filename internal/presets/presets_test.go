package presets

import (
	"fmt"
	"maps"
	"os"
	"os/user"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/policy"
	"github.com/glovebox-dev/glovebox/internal/policy/engine"
)

type texts = map[string]string

func tree(files texts) fstest.MapFS {
	all := fstest.MapFS{}
	for name, text := range files {
		all[name] = &fstest.MapFile{Data: []byte(text)}
	}
	return all
}

const pipIndex = "usr/lib/python3/dist-packages/pip/_internal/models/index.py"

var template = texts{
	pipIndex: "TestPyPI = PackageIndex(\n  \"https://test.example/\", file_storage_domain=\"test.example\")\n" +
		`PyPI = PackageIndex("https://index.example/", file_storage_domain="files.example")`,
	"usr/share/nodejs/npm/lib/utils/config/definitions.js": "define('registry', {\n  default: 'https://js.example/',",
	"usr/local/go/go.env":              "# defaults\nGOPROXY=https://mod.example,direct\nGOSUMDB=sum.example\n",
	"etc/apt/sources.list":             "# deb http://old.example/ a main\ndeb [arch=amd64] http://deb.example/debian a main # http://no.example\ndeb file:/srv a main\n",
	"etc/apt/sources.list.d/a.sources": "Types: deb\nURIs: https://sec.example/a http://deb.example/b\n",
}

// summary marks a mirror with !.
func summary(found []*egressv1.Preset, name string) string {
	var words []string
	for _, p := range found {
		if p.GetName() != name {
			continue
		}
		for _, o := range p.GetOrigins() {
			words = append(words, fmt.Sprintf("%s:%d%s", o.GetHost(), o.GetPort(), map[bool]string{true: "!"}[o.GetMirror()]))
		}
		for _, key := range slices.Sorted(maps.Keys(p.GetEnv())) {
			words = append(words, key+"="+p.GetEnv()[key])
		}
	}
	return strings.Join(words, " ")
}

func TestWhereEachInstallerIsSent(t *testing.T) {
	for _, c := range []struct {
		name, override string
		env            []string
		files          texts
		want           string
	}{
		{name: "pip", want: "index.example:443 files.example:443"},
		{name: "pip", override: "https://o.example/simple", env: []string{"PIP_INDEX_URL=https://e.example", "PIP_EXTRA_INDEX_URL=https://x.example"},
			want: "o.example:443! PIP_INDEX_URL=https://o.example/simple"},
		{name: "pip", env: []string{"PIP_INDEX_URL=http://me:p@ss@E.example:3141/simple?key=1"}, files: texts{"etc/pip.conf": "[global]\nindex-url = https://c.example"},
			want: "e.example:3141! PIP_INDEX_URL=http://e.example:3141/simple PIP_TRUSTED_HOST=e.example:3141"},
		{name: "pip", files: texts{"etc/pip.conf": "[global]\nindex-url = https://c.example", "home/op/.config/pip/pip.conf": "\ufeff[global]\r\nindex_url: https://u.example\r\nextra-index-url =\r\n  https://x.example\r\n  https://y.example\r\n"},
			want: "u.example:443! x.example:443! y.example:443! PIP_EXTRA_INDEX_URL=https://x.example https://y.example PIP_INDEX_URL=https://u.example"},
		{name: "pip", env: []string{"PIP_INDEX_URL=https://index.example/simple"}, want: "index.example:443! files.example:443 PIP_INDEX_URL=https://index.example/simple"},
		{name: "npm", want: "js.example:443 NPM_CONFIG_AUDIT=false"},
		{name: "npm", env: []string{"npm_config_registry=https://e.example/"}, want: "e.example:443! NPM_CONFIG_AUDIT=false NPM_CONFIG_REGISTRY=https://e.example/"},
		{name: "npm", env: []string{"AT=c.example"}, files: texts{"home/op/.npmrc": "@a:registry=https://a.example\nregistry=\"https://${AT}/npm/\"\n//c.example/:_authToken=secret"},
			want: "c.example:443! NPM_CONFIG_AUDIT=false NPM_CONFIG_REGISTRY=https://c.example/npm/"},
		{name: "go", want: "mod.example:443 sum.example:443 GOPROXY=https://mod.example GOSUMDB=sum.example"},
		{name: "go", files: texts{"goroot/go.env": "GOPROXY=https://root.example\nGOSUMDB=off"}, want: "root.example:443 GOPROXY=https://root.example GOSUMDB=off"},
		{name: "go", env: []string{"GOPROXY=file:///srv,https://u:p@a.example|b.example,direct,c.example"}, files: texts{"home/op/.config/go/env": "GOSUMDB=s.example+abc https://u:p@t.example"},
			want: "a.example:443! b.example:443! t.example:443! GOPROXY=https://a.example|https://b.example GOSUMDB=s.example+abc https://t.example"},
		{name: "go", env: []string{"GOPROXY=off"}},
		{name: "apt", files: texts{"etc/apt/sources.list": "deb http://me:pw@deb.example/ubuntu b main"}, want: "deb.example:80! sec.example:443"},
		{name: "apt", override: "http://a.example,http://b.example", want: "a.example:80! b.example:80!"},
	} {
		m := machine{env: append(c.env, "HOME=/home/op"), files: tree(c.files), template: tree(template), goRoots: []string{"", "/goroot"}}
		overrides := texts{}
		if c.override != "" {
			overrides[c.name] = c.override
		}
		if found, err := m.discover(overrides); err != nil || summary(found, c.name) != c.want {
			t.Errorf("%+v: got %q, %v", c, summary(found, c.name), err)
		}
	}
}

func TestAnUnusableMirrorNeverFallsBackOrShowsItsLogin(t *testing.T) {
	for _, address := range []string{"https://me:hunter2@192.0.2.1/simple", "ftp://me:hunter2@a.example", "https://me:hunter2%zz@a.example", "https://me:1/hunter2@a.example", "https://*.example", "a.example", "https://a.example:0"} {
		m := machine{env: []string{"PIP_INDEX_URL=" + address}, files: tree(nil), template: tree(template)}
		found, err := m.discover(nil)
		if got := summary(found, "pip"); got != "" || err == nil || strings.Contains(err.Error(), "hunter2") || CheckOverride("pip", address) == nil {
			t.Errorf("%s: got %q, %v", address, got, err)
		}
	}
	if CheckOverride("cargo", "https://a.example") == nil || CheckOverride("pip", "https://a.example,https://b.example") != nil {
		t.Error("CheckOverride misjudges a name or a list")
	}
}

func TestATemplateCannotLeadOutsideItself(t *testing.T) {
	outside, root := filepath.Join(t.TempDir(), "sources.list"), t.TempDir()
	for _, err := range []error{
		os.WriteFile(outside, []byte("deb http://outside.example/ a main"), 0o600),
		os.MkdirAll(root+"/etc/apt/sources.list.d", 0o700),
		os.WriteFile(root+"/etc/apt/sources.list.d/a.list", []byte("deb http://inside.example/ a main"), 0o600),
		os.Symlink(outside, root+"/etc/apt/sources.list"),
	} {
		if err != nil {
			t.Fatal(err)
		}
	}
	if got := summary(Discover(root, nil), "apt"); got != "inside.example:80" {
		t.Errorf("got %q", got)
	}
	if got := summary(Discover(root+"/missing", nil), "apt"); got != "" {
		t.Errorf("without a template: %q", got)
	}
}

func TestPresetsInstallButNeverPublish(t *testing.T) {
	m := machine{files: tree(nil), template: tree(template)}
	check := func(overrides texts, want map[string]bool) {
		found, err := m.discover(overrides)
		if err != nil {
			t.Fatal(err)
		}
		e, err := engine.New(&egressv1.Rules{Policy: "egress: {presets: [pip, npm, go, apt, git]}", TenantCeiling: policy.DefaultCeiling, Presets: found})
		if err != nil {
			t.Fatal(err)
		}
		if err := e.Fit(t.Context()); err != nil {
			t.Error(err)
		}
		for line, allow := range want {
			words := strings.Fields(line)
			if d, err := e.Decide(t.Context(), engine.Request{Method: words[0], Host: words[1], Path: words[2], Port: 443, TLS: true}); err != nil || d.Allow != allow {
				t.Errorf("%s: %+v, %v", line, d, err)
			}
		}
	}
	check(texts{"git": "https://code.example/team"}, map[string]bool{
		"GET index.example /simple/a/": true, "HEAD files.example /a.whl": true, "POST index.example /legacy/": false,
		"GET js.example /@team%2fwidget": true, "PUT js.example /widget": false, "GET sum.example /latest": true,
		"GET code.example /team/a.git/info/refs": true, "POST code.example /team/a.git/git-upload-pack": true,
		"POST code.example /team/a.git/git-receive-pack": false, "GET code.example /other/a.git/info/refs": false,
	})
	public := hostOf(codeHosts[0].url)
	check(nil, map[string]bool{
		"POST " + public + " /a/b/git-upload-pack": true, "POST " + public + " /a/b/new/main/git-upload-pack": false, "GET " + public + " /a/b/issues": false,
	})
}

func TestTheHomeIsFoundWithoutItsVariable(t *testing.T) {
	t.Setenv("HOME", "")
	me, err := user.Current()
	if got := thisMachine().home(".npmrc"); err != nil || got != me.HomeDir+"/.npmrc" {
		t.Errorf("got %s, with %v", got, err)
	}
}
