package egress

import (
	"cmp"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/policy/engine"
	"github.com/glovebox-dev/glovebox/services/egress/attempts"
	"github.com/glovebox-dev/glovebox/services/egress/credential"
)

func serveRequest(w http.ResponseWriter, r *http.Request) {
	c := r.Context().Value(connectionKey{}).(*connection)
	c.unasked.Store(nil)
	aborted := true
	defer func() {
		if aborted && !r.ProtoAtLeast(1, 1) {
			c.reset() // To HTTP/1.0 a close is the end of a whole reply.
		}
	}()
	endSpan := c.box.beginSpan("request")
	asked, refusal := c.understand(r)
	defer func() { endSpan(refusal) }()
	if refusal == nil {
		refusal = c.serveAllowed(w, r, asked)
	}
	if refusal != nil {
		attempt := c.requestAttempt(asked)
		c.box.record(attempt, refusal)
		refusal.answer(w, r, attempt)
	}
	aborted = false
}

// serveAllowed returns a refusal only before anything has been written.
func (c *connection) serveAllowed(w http.ResponseWriter, r *http.Request, asked engine.Request) *refusal {
	message := credential.NewMessage(r, c.box.heldBodies)
	defer message.Release()
	refusal := c.search(message)
	if refusal != nil {
		return refusal
	}
	refusal = c.exchange(w, r, asked, message)
	if refusal == rotated {
		c.box.refresh()
		refusal = c.exchange(w, r, asked, message)
	}
	return refusal
}

// search reads a body that may hold a token, since judging must never wait for the sandbox.
func (c *connection) search(message *credential.Message) *refusal {
	p, refusal := c.box.current()
	if refusal != nil {
		return refusal
	}
	for _, binding := range p.Bindings {
		if isBound(binding, c.to.Host) {
			if err := message.HoldBodyFor(binding); err != nil {
				return failed(http.StatusBadRequest, "%v", err)
			}
		}
	}
	return nil
}

func (c *connection) exchange(w http.ResponseWriter, r *http.Request, asked engine.Request, message *credential.Message) *refusal {
	f := &flow{conn: c, judge: func(p *permit) verdict { return c.judgeRequest(p, asked, message) }}
	p, v := c.box.begin(f)
	if v.refusal != nil {
		return v.refusal
	}
	defer c.box.end(f)
	e := &exchange{conn: c, permit: p, verdict: v, asked: asked, message: message}
	if v.stake.Stops() {
		return e.passGate(w, r, f)
	}
	return e.forward(w, r)
}

func (c *connection) requestAttempt(asked engine.Request) attempts.Attempt {
	attempt := c.attempt(attempts.HTTP)
	if attempt.Method, attempt.Path = asked.Method, asked.Path; asked.TLS {
		attempt.Protocol = attempts.HTTPS
	}
	return attempt
}

// understand says what a request asks for, and refuses one that could mean something else to its server.
func (c *connection) understand(r *http.Request) (engine.Request, *refusal) {
	asked := engine.Request{Host: c.to.Host, Port: c.to.Port, TLS: r.TLS != nil, Method: r.Method, Path: writtenPath(r.RequestURI)}
	var agree bool
	asked.Override, agree = engine.MethodOverride(r.Header, r.URL.RawQuery)
	upgrade := strings.ToLower(strings.Join(r.Header["Upgrade"], ","))
	if upgrade == "h2c" {
		// Only an offer, which would carry requests past the policy if it were taken up.
		upgrade = ""
		r.Header.Del("Upgrade")
	}
	asked.Upgrade = upgrade != ""
	switch {
	case c.refusal != nil:
		return asked, c.refusal
	case strings.EqualFold(r.Method, http.MethodConnect):
		return asked, denied("CONNECT is not passed on; programs need no proxy setting here", "")
	case !c.isDialedHost(r.Host):
		return asked, denied(fmt.Sprintf("the Host header %.80q is not %s, which was dialed", r.Host, c.to.Host), "")
	case !agree:
		return asked, denied("the request overrides its method in more than one way", "")
	case asked.Upgrade && upgrade != "websocket":
		return asked, denied("only an upgrade to WebSocket is passed on", "")
	case !isPlainTarget(r, asked.Path):
		return asked, denied("the request's target is malformed", "")
	}
	return asked, nil
}

// isPlainTarget reports that the path which is judged is the one which net/url read,
// and that nothing would end the target early in a request line. HTTP/2 admits a space.
func isPlainTarget(r *http.Request, written string) bool {
	path, err := url.PathUnescape(written)
	return err == nil && r.URL.Opaque == "" && path == cmp.Or(r.URL.Path, "/") &&
		(strings.HasPrefix(written, "/") || written == "*") && !strings.ContainsAny(r.RequestURI, "# ")
}

// writtenPath is the path of a request's target, byte for byte.
func writtenPath(target string) string {
	target, _, _ = strings.Cut(target, "?")
	if _, rest, absolute := strings.Cut(target, "://"); absolute && !strings.HasPrefix(target, "/") {
		_, path, _ := strings.Cut(rest, "/")
		return "/" + path
	}
	return target
}

// isDialedHost also admits no Host at all, as HTTP/1.0 has it.
func (c *connection) isDialedHost(header string) bool {
	if header == c.to.Host || header == "" {
		return true
	}
	host := strings.TrimSuffix(strings.TrimSuffix(header, ":"+strconv.Itoa(int(c.to.Port))), ".")
	// Only ASCII folds at the same length: the Kelvin sign would pass for a K.
	return len(host) == len(c.to.Host) && strings.EqualFold(host, c.to.Host)
}

// isOneOf reports whether a server may take name for one of headers.
// Servers in the manner of CGI do not tell an underscore from a hyphen.
func isOneOf(name string, headers []string) bool {
	return slices.ContainsFunc(headers, func(header string) bool {
		return len(name) == len(header) && strings.EqualFold(strings.ReplaceAll(name, "_", "-"), header)
	})
}
