package telemetry

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/test/stack"
)

const monitoring = "../../deploy/monitoring/"

var promtoolFolder = sync.OnceValues(func() ([]byte, error) {
	tools := exec.Command("../../scripts/tools", "promtool")
	tools.Stderr = os.Stderr
	return tools.Output()
})

func promtool(t *testing.T, input string, args ...string) {
	t.Helper()
	folder, err := promtoolFolder()
	if err != nil {
		t.Fatalf("promtool comes from `scripts/tools promtool`: %v", err)
	}
	cmd := exec.CommandContext(t.Context(), filepath.Join(strings.TrimSpace(string(folder)), "promtool"), args...)
	cmd.Stdin = strings.NewReader(input)
	if output, err := cmd.CombinedOutput(); err != nil {
		t.Errorf("promtool %s: %v\n%s", strings.Join(args, " "), err, output)
	}
}

func read(t *testing.T, path string) []byte {
	t.Helper()
	content, err := os.ReadFile(path)
	check(t, err)
	return content
}

type rule struct {
	Alert, Record, Expr string            `yaml:",omitempty"`
	Labels, Annotations map[string]string `yaml:",omitempty"`
}

type ruleFile struct{ Groups []ruleGroup }

type ruleGroup struct {
	Name  string
	Rules []rule
}

func alerts(t *testing.T) (all []rule) {
	var file ruleFile
	check(t, yaml.Unmarshal(read(t, monitoring+"alerts.yml"), &file))
	for _, group := range file.Groups {
		all = append(all, group.Rules...)
	}
	return all
}

// dashboardQueries have values in place of Grafana's variables.
func dashboardQueries(t *testing.T) (queries []string) {
	var dashboard struct {
		Panels []struct{ Targets []struct{ Expr string } }
	}
	check(t, json.Unmarshal(read(t, monitoring+"dashboard.json"), &dashboard))
	for _, panel := range dashboard.Panels {
		for _, target := range panel.Targets {
			queries = append(queries, strings.ReplaceAll(target.Expr, "$__rate_interval", "1m"))
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no query")
	}
	return queries
}

func TestEachAlertSaysWhatToDoAndFiresInItsTest(t *testing.T) {
	t.Parallel()
	promtool(t, "", "check", "config", monitoring+"prometheus.yml")
	promtool(t, "", "test", "rules", monitoring+"alerts_test.yml")
	tests := string(read(t, monitoring+"alerts_test.yml"))
	for _, alert := range alerts(t) {
		if alert.Annotations["summary"] == "" || alert.Annotations["action"] == "" || alert.Labels["severity"] == "" {
			t.Errorf("%s needs a summary, an action and a severity", alert.Alert)
		}
		if !strings.Contains(tests, `alertname="`+alert.Alert+`"`) {
			t.Errorf("no test has %s fire", alert.Alert)
		}
	}
}

func TestTheDashboardsQueriesParse(t *testing.T) {
	t.Parallel()
	group := ruleGroup{Name: "dashboard"}
	for i, query := range dashboardQueries(t) {
		group.Rules = append(group.Rules, rule{Record: fmt.Sprint("query", i), Expr: query})
	}
	encoded, err := yaml.Marshal(ruleFile{[]ruleGroup{group}})
	check(t, err)
	path := filepath.Join(t.TempDir(), "queries.yml")
	check(t, os.WriteFile(path, encoded, 0o600))
	promtool(t, "", "check", "rules", path)
}

var (
	metricName = regexp.MustCompile(`\b(glovebox|go|process)_[a-z_]+\b`)
	seriesLine = regexp.MustCompile(`(?m)^(\w+)\{(.*)\} `)
	ourFamily  = regexp.MustCompile(`(?m)^# TYPE (glovebox_\w+) `)
	selector   = regexp.MustCompile(`\b(glovebox_\w+)\{([^}]*)\}`)
	labelName  = regexp.MustCompile(`(\w+)(?:=~?|![=~])"`)
)

func (w *world) allThatIsNamedIsExported(t *testing.T) {
	// `up` has no certificate, and no member of a NATS cluster.
	cell, member := t.TempDir()+"/cell", newPort(t)
	if made := w.CLI(t, "cluster", "init", cell); made.Code != 0 {
		t.Fatal(made.Stderr)
	}
	w.Serve(t, nil, "nats", "--identity="+cell+"/nats", "--name=one", "--listen=127.0.0.1:0", "--data="+t.TempDir(), member.flag())
	member.await(t, "/readyz", "200 ready")
	member.await(t, "/metrics", `glovebox_certificate_expiry_timestamp_seconds{certificate="peer",service="nats"} \d\.\d+e\+09`)
	w.metrics.await(t, "/metrics", `glovebox_hosts{service="scheduler",state="open",tenancy="any"} 1`, `glovebox_capacity_free_bytes{service="scheduler",tenancy="any"} [1-9].*`)

	var scrapes []string
	stack.Eventually(t, func() error {
		scrapes = nil
		for _, from := range []port{w.metrics, member} {
			scrapes = append(scrapes, strings.TrimPrefix(from.get(t, "/metrics"), "200 ")+"\n")
		}
		return mismatches(t, strings.Join(scrapes, ""))
	})
	for _, scrape := range scrapes {
		promtool(t, scrape, "check", "metrics")
	}
}

// mismatches compares the metrics of a scrape with those that the docs, the alerts and the dashboard name.
func mismatches(t *testing.T, exported string) error {
	// labels are by the name of a series, which for a histogram is not its family's.
	labels := map[string][]string{}
	for _, series := range seriesLine.FindAllStringSubmatch(exported, -1) {
		labels[series[1]] = firstGroups(labelName, series[2])
	}
	queries := dashboardQueries(t)
	for _, alert := range alerts(t) {
		queries = append(queries, alert.Expr)
	}
	problems := map[string]bool{}
	for _, query := range queries {
		for _, name := range metricName.FindAllString(query, -1) {
			if labels[name] == nil {
				problems["a query has "+name+", which is not exported"] = true
			}
		}
		for _, match := range selector.FindAllStringSubmatch(query, -1) {
			for _, label := range firstGroups(labelName, match[2]) {
				if label != "job" && !slices.Contains(labels[match[1]], label) {
					problems[match[1]+" has no label "+label] = true
				}
			}
		}
	}
	families := firstGroups(ourFamily, exported)
	documented := metricName.FindAllString(string(read(t, "../../docs/monitoring.md")), -1)
	for _, name := range documented {
		if labels[name] == nil && !slices.Contains(families, name) && name != "go_version" {
			problems["the docs have "+name+", which is not exported"] = true
		}
	}
	for _, name := range families {
		if !slices.Contains(documented, name) {
			problems["docs/monitoring.md lacks "+name] = true
		}
	}
	if len(problems) > 0 {
		return errors.New(strings.Join(slices.Sorted(maps.Keys(problems)), "\n"))
	}
	return nil
}

func firstGroups(pattern *regexp.Regexp, text string) (groups []string) {
	for _, match := range pattern.FindAllStringSubmatch(text, -1) {
		groups = append(groups, match[1])
	}
	return groups
}
