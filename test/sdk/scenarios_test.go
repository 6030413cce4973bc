package sdk

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"

	"go.yaml.in/yaml/v3"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// scenario and step are described in scenarios/README.md.
type scenario struct {
	Name  string
	Steps []step
}

type step struct {
	Do, Shell, As     string
	With, Want, Fails map[string]any
	Eventually        bool
	Proxy             *fault
	Calls             map[string]int
}

func loadScenarios(t *testing.T) (all []scenario) {
	t.Helper()
	paths, err := filepath.Glob("scenarios/*.yaml")
	must(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		must(t, err)
		var some []scenario
		decoder := yaml.NewDecoder(bytes.NewReader(text))
		decoder.KnownFields(true)
		if err := decoder.Decode(&some); err != nil {
			t.Fatalf("%s: %v", path, err)
		}
		all = append(all, some...)
	}
	if len(all) == 0 {
		t.Fatal("there are no scenarios")
	}
	return all
}

func TestScenarios(t *testing.T) {
	t.Parallel()
	scenarios := loadScenarios(t)
	for sdk, launch := range runners {
		t.Run(sdk, func(t *testing.T) {
			t.Parallel()
			s, sdk := stack.Shared(t), launch(t)
			for _, scenario := range scenarios {
				t.Run(scenario.Name, func(t *testing.T) { play(t, s, sdk, scenario) })
			}
		})
	}
}

// processTenant returns a new tenant whose sandboxes are `process` by default, and who may approve its own.
func processTenant(t *testing.T) *stack.Tenant {
	t.Helper()
	s := stack.Shared(t)
	tenant := s.NewTenant(t)
	_, err := s.Client.Tenants.UpdateTenant(t.Context(), &gloveboxv1.UpdateTenantRequest{
		Name: tenant.Name, Settings: &gloveboxv1.TenantSettings{DefaultIsolation: new("process"), TwoPerson: new(false)},
	})
	must(t, err)
	return tenant
}

func play(t *testing.T, s *stack.Stack, sdk runner, scenario scenario) {
	tenant := processTenant(t)
	defer func() {
		for _, sandbox := range stack.All(t, tenant.ListSandboxes(t.Context(), glovebox.SandboxFilter{})) {
			_, err := tenant.Sandbox(sandbox.GetId()).Kill(t.Context())
			must(t, err)
		}
	}()
	p := performance{sdk: sdk, proxy: newProxy(t, s.URL), folder: t.TempDir()}
	p.known = variables{"local": p.folder, "url": p.proxy.url, "tenant": tenant.Name, "key": tenant.Key}
	must(t, p.take(step{Do: "client", With: map[string]any{"url": "$url", "key": "$key"}}))
	for i, step := range scenario.Steps {
		take := func() error {
			if err := p.take(step); err != nil {
				return fmt.Errorf("step %d (%s%s): %w", i+1, step.Do, step.Shell, err)
			}
			return nil
		}
		if step.Eventually {
			stack.Eventually(t, take)
		} else {
			must(t, take())
		}
	}
	must(t, p.proxy.verdict())
}

// performance is one scenario in one SDK.
type performance struct {
	sdk    runner
	proxy  *proxy
	folder string
	known  variables
}

func (p *performance) take(s step) error {
	switch {
	case s.Proxy != nil:
		return p.proxy.arm(*s.Proxy)
	case s.Calls != nil:
		return p.proxy.expect(s.Calls)
	}
	perform := p.sdk
	if s.Shell != "" {
		perform = p.shell
	}
	args, _ := p.known.expand(s.With).(map[string]any)
	answer, err := perform(request{Op: s.Do + s.Shell, Args: args})
	if err != nil {
		return err
	}
	want, got := s.Want, answer.Result
	switch {
	case s.Fails == nil && answer.Error != nil:
		return fmt.Errorf("it failed: %v", answer.Error)
	case s.Fails != nil && answer.Error == nil:
		return fmt.Errorf("it should have failed, and gave %.300s", fmt.Sprint(got))
	case s.Fails != nil:
		want, got = s.Fails, answer.Error
	}
	if s.As != "" {
		p.known[s.As] = got
	}
	if err := match(p.known.expand(want), got); err != nil {
		return fmt.Errorf("%w\nin %.1000s", err, fmt.Sprint(got))
	}
	return nil
}

func (p *performance) shell(r request) (reply, error) {
	var stderr bytes.Buffer
	cmd := exec.Command("sh", "-ec", r.Op)
	cmd.Dir, cmd.Stderr, cmd.Env = p.folder, &stderr, append(os.Environ(), "LC_ALL=C")
	for name, value := range r.Args {
		cmd.Env = append(cmd.Env, fmt.Sprint(name, "=", value))
	}
	stdout, err := cmd.Output()
	if err != nil {
		return reply{}, fmt.Errorf("%w: %s%s", err, stdout, &stderr)
	}
	return reply{Result: map[string]any{"stdout": string(stdout)}}, nil
}
