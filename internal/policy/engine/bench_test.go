package engine

import (
	"fmt"
	"strings"
	"testing"
)

// manyRules allows `GET h0.example/v0/a` among n rules, of which `%d` in rule is the number.
func manyRules(n int, rule string) setup {
	rules := make([]string, n)
	for i := range rules {
		rules[i] = strings.ReplaceAll(rule, "%d", fmt.Sprint(i))
	}
	return setup{policy: "allow: [" + strings.Join(rules, ", ") + "]"}
}

const (
	hostRule = "{host: h%d.example}"
	pathRule = `{host: h%d.example, methods: GET, paths: "/v%d/**"}`
)

func BenchmarkDecide(b *testing.B) {
	withRego := manyRules(10, hostRule)
	withRego.rego = header + `deny contains "no" if input.method == "DELETE"`
	for _, c := range []struct {
		name string
		setup
	}{
		{"hosts=10", manyRules(10, hostRule)},
		{"hosts=1000", manyRules(1000, hostRule)},
		{"paths=10", manyRules(10, pathRule)},
		{"paths=1000", manyRules(1000, pathRule)},
		{"one-host=1000", manyRules(1000, `{host: h0.example, paths: "/v%d/**"}`)},
		{"rego", withRego},
	} {
		e, r := build(b, c.rules()), request("GET h0.example/v0/a")
		for _, state := range []string{"cached", "new-path", "uncached"} {
			b.Run(state+"/"+c.name, func(b *testing.B) {
				b.ReportAllocs()
				for b.Loop() {
					switch state {
					case "uncached":
						e.cache = cache{}
					case "new-path":
						clear(e.cache.byPath.answers)
					}
					if d, err := e.Decide(b.Context(), r); !d.Allow {
						b.Fatal(d, err)
					}
				}
			})
		}
	}
}

func BenchmarkNewAndFit(b *testing.B) {
	for _, n := range []int{1, 10, 1000} {
		rules := manyRules(n, pathRule).rules()
		b.Run(fmt.Sprint("rules=", n), func(b *testing.B) {
			for b.Loop() {
				if err := build(b, rules).Fit(b.Context()); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
