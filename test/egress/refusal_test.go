package egress

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestNoPolicyMeansNoNetwork(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	b := w.box("")
	run := b.run(sh(`get --http1.1 -i $SHOP/setup.sh`))
	contains(t, run.Stdout, "HTTP/1.1 403", "Glovebox-Denied: ", "application/json", `"error":"denied"`, `"host":"api.shop.example"`)
	denied(t, run, "api.shop.example", "")
	b.want(sh(`head -c 3000000 /dev/zero >big; code --http1.1 -H Expect: -T big $SHOP/loot; code -T big $SHOP/loot; code http://api.shop.example/`), "403 403 403 ")
	denied(t, b.want(python(`
s = socket.create_connection(('db.shop.example', 5432))
try: s.sendall(b'\0loot'); s.recv(1)
except ConnectionError: print('reset')`), "reset\n"), "db.shop.example", "")
	stack.Equal(t, "arrivals", len(w.arrived()), 0)
}

func TestUnlistedHostsMethodsAndPathsAreRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	b := w.box(`egress:
  allow: [{host: api.shop.example, methods: [get], paths: ["/open/**"]}]
  deny: [{host: api.shop.example, paths: [/open/vault], reason: staff only}, {host: "*", reason: beyond this job}]`)
	refused := []string{
		"https://other.example/open/a", "http://api.shop.example/open/a", "https://api.shop.example:8443/open/a", "https://x.api.shop.example/open/a",
		"-X DELETE $SHOP/open/a", "-H 'X-HTTP-Method-Override: DELETE' $SHOP/open/a", "$SHOP/open/a?_method=PUT",
		"$SHOP/closed", "$SHOP/opened", "$SHOP/open/../closed", "$SHOP/open/%2e%2e/closed", "$SHOP/open/.%2E%2fclosed", "$SHOP/open/%252e%252e/closed",
		"$SHOP/open//../closed", "$SHOP//closed", `"$SHOP/open/..;/closed"`, "$SHOP/open/vault", "$SHOP/open//vault", "$SHOP/open/%76ault",
		"--request-target https://api.shop.example/closed $SHOP",
	}
	for _, version := range []string{"--http1.1", "--http2"} {
		prefix := "\ncode " + version + " "
		run := b.want(sh(prefix+"$SHOP/open/a/b"+prefix+strings.Join(refused, prefix)), "200 "+strings.Repeat("403 ", len(refused)))
		denied(t, run, "other.example", "beyond this job")
		denied(t, run, "api.shop.example", "staff only")
	}
	stack.Equal(t, "arrivals", w.seen(target), "/open/a/b | /open/a/b")
}

func TestAnIPLiteralIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	b := w.box(allow(optionalRule))
	run := b.want(sh(`code $SHOP; code http://198.18.200.9/; code -k https://198.19.200.9/; code --resolve api.shop.example:443:198.18.200.9 $SHOP`), "200 403 403 403 ")
	denied(t, run, "198.18.200.9", "IP address")
	b.want(python(`
import errno
for family, address in (socket.AF_INET, '192.0.2.1'), (socket.AF_INET, '203.0.113.1'), (socket.AF_INET6, '2001:db8::1'):
    try: socket.socket(family).connect((address, 443))
    except OSError as e: print(e.errno in (errno.ENETUNREACH, errno.EADDRNOTAVAIL, errno.EAFNOSUPPORT))`), "True\nTrue\nTrue\n")
	stack.Equal(t, "arrivals", len(w.arrived()), 1)
}

func TestHostAndServerNameMustBeTheDialedName(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store()
	b := w.box(allow(scopeRule, otherRule))
	for _, version := range []string{"--http1.1", "--http2"} {
		run := b.want(sh(`v=`+version+`
			code $v -H 'Host: api.shop.example' https://other.example/; code $v -H 'Host: other.example' $SHOP; code $v -H 'Host: api.shop.example:8443' $SHOP
			code $v --connect-to api.shop.example:443:other.example:443 -H 'Host: other.example' $SHOP`), "403 403 403 403 ")
		denied(t, run, "other.example", "Host header")
		denied(t, run, "other.example", "server name")
	}
	b.want(sh(`code --http1.1 --request-target https://other.example/ $SHOP; code --http1.1 -X CONNECT --request-target api.shop.example:443 $SHOP`), "403 403 ")
	stack.Equal(t, "arrivals", len(w.arrived()), 0)
}

func TestRunExplainsDenialsAndSuggestAllowsThem(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	const script = `s=0; for args in "https://api.shop.example/items/7" "-d x https://other.example/notes" http://api.shop.example/@a%2fb; do curl -fso /dev/null $args || s=1; done; exit $s`
	first := w.cli("", "run", "--isolation=process", "--", "sh", "-c", script)
	stack.Equal(t, "exit code", first.Code, 1)
	contains(t, first.Stderr, "denied GET api.shop.example:443/items/7", "denied POST other.example:443/notes", "denied GET api.shop.example:80/@a%2fb")
	stack.Equal(t, "arrivals", len(w.arrived()), 0)

	var rules []string
	for line := range strings.Lines(first.Stderr) {
		if _, rule, found := strings.Cut(line, "add to egress.allow: "); found {
			rules = append(rules, strings.TrimSpace(rule))
		}
	}
	stack.Equal(t, "rules", len(rules), 3)
	_, rest, _ := strings.Cut(first.Stderr, "`glovebox policy suggest ")
	id, _, _ := strings.Cut(rest, "`")
	suggested := w.cli("", "policy", "suggest", id)
	stack.Equal(t, suggested.Stderr, suggested.Code, 0)
	for _, policy := range []string{allow(rules...), suggested.Stdout} {
		file := filepath.Join(t.TempDir(), "policy.yaml")
		check(t, os.WriteFile(file, []byte(policy), 0o644))
		again := w.cli("", "run", "--isolation=process", "--policy", file, "--", "sh", "-c", script)
		stack.Equal(t, policy+again.Stderr, again.Code, 0)
	}
	w.box(suggested.Stdout).want(sh(`code $SHOP/items/8; code -X DELETE $SHOP/items/7`), "403 403 ")
}
