package glovebox

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

func TestFindInstance(t *testing.T) {
	const local, remote = "http://127.0.0.1:7000", "https://glovebox.example"
	data := t.TempDir()
	if err := os.WriteFile(data+"/admin.env", []byte("GLOVEBOX_URL="+local+"\nGLOVEBOX_TOOLS_URL=x\nGLOVEBOX_KEY=admin=\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct {
		url, key, envURL, envKey string
		want                     instance
		refusal                  string
	}{
		"nothing given":            {want: instance{local, "admin=", urlEnv, true}},
		"environment":              {envURL: remote + "/", envKey: "env\n", want: instance{remote, "env", urlEnv, false}},
		"options win":              {url: remote, key: "own", envURL: local, envKey: "env", want: instance{remote, "own", urlEnv, false}},
		"key alone":                {envKey: "env", want: instance{local, "env", urlEnv, false}},
		"the local URL alone":      {envURL: local, want: instance{local, "admin=", urlEnv, true}},
		"another URL alone":        {envURL: remote, refusal: "set GLOVEBOX_KEY"},
		"another port alone":       {url: local + "1", refusal: "set GLOVEBOX_KEY"},
		"a URL without its scheme": {url: "glovebox.example:443", key: "k", refusal: "must look like"},
		"a key of two lines":       {url: remote, key: "a\nb", refusal: "copy it again"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("GLOVEBOX_DATA", data)
			t.Setenv("GLOVEBOX_URL", c.envURL)
			t.Setenv("GLOVEBOX_KEY", c.envKey)
			got, err := findInstance(urlEnv, c.url, c.key)
			if c.refusal == "" && (err != nil || got != c.want) || c.refusal != "" && (err == nil || !strings.Contains(err.Error(), c.refusal)) {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
}

func TestFindTheToolLayer(t *testing.T) {
	const api, local, remote = "http://127.0.0.1:7000", "http://127.0.0.1:7001", "https://glovebox.example"
	data := t.TempDir()
	if err := os.WriteFile(data+"/admin.env", []byte("GLOVEBOX_URL="+api+"\nGLOVEBOX_TOOLS_URL="+local+"\nGLOVEBOX_KEY=admin\n"), 0o600); err != nil {
		t.Fatal(err)
	}
	for name, c := range map[string]struct{ api, tools, key, want string }{
		"nothing given":            {want: local + " admin"},
		"the local API":            {api: api, key: "env", want: local + " env"},
		"environment":              {tools: remote, key: "env", want: remote + " env"},
		"another tool layer alone": {tools: remote, want: "set GLOVEBOX_KEY"},
		"another instance's key":   {api: remote, key: "env", want: "set GLOVEBOX_TOOLS_URL"},
		"another instance's API":   {api: remote, want: "set GLOVEBOX_TOOLS_URL"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Setenv("GLOVEBOX_DATA", data)
			t.Setenv("GLOVEBOX_URL", c.api)
			t.Setenv("GLOVEBOX_TOOLS_URL", c.tools)
			t.Setenv("GLOVEBOX_KEY", c.key)
			got, err := findInstance(toolsURLEnv, "", "")
			if err == nil && got.url+" "+got.key != c.want || err != nil && !strings.Contains(err.Error(), c.want) {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
}

func TestNoInstanceSaysHowToStartOne(t *testing.T) {
	t.Setenv("GLOVEBOX_DATA", t.TempDir())
	t.Setenv("GLOVEBOX_URL", "")
	if _, err := New(Options{}); !errors.Is(err, ErrNoInstance) || !strings.Contains(err.Error(), "glovebox up") {
		t.Fatal(err)
	}
}

func TestRedirectsDoNotCarryTheKeyAway(t *testing.T) {
	var reached atomic.Bool
	elsewhere := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer elsewhere.Close()
	redirector := httptest.NewServer(http.RedirectHandler(elsewhere.URL, http.StatusFound))
	defer redirector.Close()
	for _, own := range []*http.Client{nil, redirector.Client()} {
		client, err := New(Options{URL: redirector.URL, Key: "k", HTTPClient: own})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := client.Fleet.ListHosts(t.Context(), &gloveboxv1.ListHostsRequest{}); err == nil || reached.Load() {
			t.Errorf("followed: %v, error: %v", reached.Load(), err)
		}
	}
}
