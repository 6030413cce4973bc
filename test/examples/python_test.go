package examples

import (
	"bytes"
	"image/png"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"testing"
	"time"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func tenantWith(t *testing.T, settings *gloveboxv1.TenantSettings) *stack.Tenant {
	s := stack.Shared(t)
	tenant := s.NewTenant(t)
	settings.DefaultIsolation = new("process")
	_, err := s.Client.Tenants.UpdateTenant(t.Context(), &gloveboxv1.UpdateTenantRequest{Name: tenant.Name, Settings: settings})
	stack.Check(t, err)
	return tenant
}

// runPython runs an example in a new folder, and returns what it printed and that folder.
func runPython(t *testing.T, key, example string) (printed, folder string) {
	t.Helper()
	path, err := filepath.Abs("../../examples/" + example)
	stack.Check(t, err)
	cmd := stack.Python(t, path)
	cmd.Dir, cmd.Env = t.TempDir(), append(cmd.Env, "GLOVEBOX_URL="+stack.Shared(t).URL, "GLOVEBOX_KEY="+key)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", example, err, out)
	}
	return string(out), cmd.Dir
}

func TestConfidentialCSV(t *testing.T) {
	t.Parallel()
	tenant := tenantWith(t, &gloveboxv1.TenantSettings{Ceiling: new("egress: {allow: [{host: paste.example}]}")})
	stack.Shared(t).AwaitTemplate(t, "data")
	printed, folder := runPython(t, tenant.Key, "confidential-csv/analyze.py")
	stack.Contains(t, printed, "east 1615\nnorth 2000\nsouth 1760\nwest 1700\n", "blocked paste.example: the task carries the label confidential", "staged /outputs/totals.csv")

	chart, err := os.ReadFile(filepath.Join(folder, "chart.png"))
	stack.Check(t, err)
	_, err = png.Decode(bytes.NewReader(chart))
	stack.Check(t, err)

	artifacts := stack.All(t, tenant.ListArtifacts(t.Context(), glovebox.ArtifactFilter{State: "staged"}))
	if len(artifacts) != 1 || !slices.Equal(artifacts[0].GetLabels(), []string{"confidential"}) {
		t.Errorf("staged %v", artifacts)
	}
}

func TestEvaluation(t *testing.T) {
	t.Parallel()
	const quota, taken, tasks = 50, 5, 500
	tenant := tenantWith(t, &gloveboxv1.TenantSettings{MaxSandboxes: new(uint32(quota))})
	// With these, the example's own 50 would pass the quota.
	for range taken {
		_, err := tenant.CreateSandbox(t.Context(), glovebox.SandboxOptions{TTL: time.Hour})
		stack.Check(t, err)
	}
	// One page of a list is one moment.
	peak, stop := 0, make(chan struct{})
	var watcher sync.WaitGroup
	watcher.Go(func() {
		for {
			select {
			case <-stop:
				return
			case <-time.After(250 * time.Millisecond):
				live, err := tenant.Sandboxes.ListSandboxes(t.Context(), &gloveboxv1.ListSandboxesRequest{})
				if err == nil {
					peak = max(peak, len(live.GetItems()))
				}
			}
		}
	})
	printed, _ := func() (string, string) {
		defer watcher.Wait()
		defer close(stop)
		return runPython(t, tenant.NewKey(t, "runner").GetKey(), "evaluation/evaluate.py")
	}()
	stack.Contains(t, printed, "450 of 500 passed")

	all := stack.All(t, tenant.ListSandboxes(t.Context(), glovebox.SandboxFilter{State: "all"}))
	if ran := len(all) - taken; ran != tasks || peak > quota || peak < taken+2 {
		t.Errorf("%d sandboxes ran, and at most %d were live at once", ran, peak)
	}
}
