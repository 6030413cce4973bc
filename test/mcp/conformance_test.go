package mcp

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// notOffered matches the scenarios of capabilities, extensions and options that the server does not offer. Every other must pass.
var notOffered = regexp.MustCompile(`^(resources|prompts|completion|logging|elicitation|tasks|input-required-result|sep-2164-resource|sep-2640-skills)-` +
	`|^tools-call-(with-logging|sampling|elicitation)$|^http-custom-header-server-validation$`)

var scenarioFolder = regexp.MustCompile(`^server-(.*)-\d{4}-\d\d-\d\dT[^/]*$`)

func TestConformance(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	folders, err := filepath.Glob("testdata/conformance/*/pack.yaml")
	check(t, err)
	for _, manifest := range folders {
		stack.ApprovePack(t, w.admin, w.add(strings.TrimPrefix(filepath.Dir(manifest), "testdata/")), nil)
	}
	// The suite sends no key. Its Host and Origin pass unchanged.
	target, err := url.Parse(w.stack.ToolsURL)
	check(t, err)
	proxy := httputil.NewSingleHostReverseProxy(target)
	proxy.Transport = keyed(w.agent.GetKey())
	var changes atomic.Int32
	front := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Mcp-Name") == "test_trigger_tool_change" { // Only an admin changes the list.
			next := []string{"python.run", "node.run", "shell.run"}[changes.Add(1)%3]
			if _, err := w.admin.Packs.ApprovePack(r.Context(), &toolsv1.ApprovePackRequest{Name: next}); err != nil {
				t.Error(err)
			}
		}
		// Otherwise an early reply closes the request's body under the proxy, which then cuts that reply.
		_ = http.NewResponseController(reply).EnableFullDuplex()
		proxy.ServeHTTP(reply, r)
	}))
	t.Cleanup(func() {
		front.CloseClientConnections()
		front.Close()
	})

	for _, suite := range []struct {
		version, program string
		// least is how many scenarios it has for what is offered.
		least int
		// excused are single checks of what is not offered.
		excused []string
	}{
		{withSessions, "@modelcontextprotocol/conformance", 14, nil},
		{sessionless, "conformance-next", 14, []string{
			"sep-2549-prompts-list-caching-hints", "sep-2549-resources-list-caching-hints", "sep-2549-resources-templates-list-caching-hints",
			// These need a tool that uses the client's sampling.
			"sep-2575-server-rejects-undeclared-capability", "sep-2575-missing-capability-http-400",
			// No pack's schema may have `$anchor`.
			"sep-2106-anchor-keyword-preserved",
		}},
	} {
		t.Run(suite.version, func(t *testing.T) {
			t.Parallel()
			ctx, cancel := context.WithTimeout(t.Context(), 3*time.Minute)
			defer cancel()
			results := t.TempDir()
			cmd := exec.CommandContext(ctx, "node", filepath.Join(nodeModules(t), suite.program, "dist/index.js"),
				"server", "--url", front.URL+"/mcp", "--suite", "all", "--spec-version", suite.version, "--output-dir", results)
			printed := stack.Run(t, cmd) // It exits with 1 for what is not offered.
			reports, err := filepath.Glob(results + "/*/checks.json")
			check(t, err)
			var judged []string
			for _, report := range reports {
				if scenario := scenarioFolder.ReplaceAllString(filepath.Base(filepath.Dir(report)), "$1"); !notOffered.MatchString(scenario) {
					judged = append(judged, scenario)
					judge(t, scenario, report, suite.excused)
				}
			}
			if t.Logf("scenarios: %s", judged); len(judged) < suite.least {
				t.Errorf("only %d scenarios ran:\n%s\n%.2000s", len(judged), printed.Stdout, printed.Stderr)
			}
		})
	}
}

func judge(t *testing.T, scenario, report string, excused []string) {
	text, err := os.ReadFile(report)
	check(t, err)
	var checks []struct{ ID, Status, ErrorMessage string }
	check(t, json.Unmarshal(text, &checks))
	for _, c := range checks {
		if c.Status == "FAILURE" && !slices.Contains(excused, c.ID) {
			t.Errorf("%s, %s: %s", scenario, c.ID, c.ErrorMessage)
		} else if c.Status != "SUCCESS" && c.Status != "INFO" {
			t.Logf("%s, %s: %s %s", scenario, c.ID, c.Status, c.ErrorMessage)
		}
	}
}
