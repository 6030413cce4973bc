package connector

import (
	"context"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/hostname"
	"github.com/glovebox-dev/glovebox/internal/pack"
	"github.com/glovebox-dev/glovebox/internal/secretstore"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
	"github.com/glovebox-dev/glovebox/services/tools/internal/credentials"
)

// origin is that of a URL in normal form.
func origin(u *url.URL) string { return u.Scheme + "://" + u.Host }

func (e *exchange) checkReach(u *url.URL) *call.Error {
	switch hosts := e.Pack.Terms.Hosts; {
	case e.http.AnyHost() && !hostname.Among(hosts, u.Hostname()):
		return call.Errorf(call.Denied, "%s is not among the hosts that an admin approved %s for: %s", u.Hostname(), e.Pack.Name, strings.Join(hosts, ", "))
	case !e.http.AnyHost() && origin(u) != e.http.Origin:
		return call.Errorf(call.Denied, "%s reaches only %s, not %s", e.Pack.Name, e.http.Origin, origin(u))
	}
	return nil
}

// credentialsFor returns those that go with a request: all that a manifest names, or those of an approval that are bound to its host.
func (e *exchange) credentialsFor(r *pack.Request) (sent []credentials.Credential, _ *call.Error) {
	host := r.URL.Hostname()
	for _, c := range e.known {
		switch bound := c.BoundTo(host); {
		case !bound && e.http.AnyHost():
		case !bound:
			return nil, call.Errorf(call.Denied, "the credential %s is not bound to %s; an admin stores it again with `--host %[2]s`", c.Name, host)
		case r.URL.Scheme != "https":
			return nil, call.Errorf(call.Denied, "requests to %s carry a credential, which is sent only over TLS; use https", host)
		default:
			sent = append(sent, c)
		}
	}
	if !e.http.AnyHost() || sent == nil {
		return sent, nil
	}
	// One could take a credential's place, and the others fetch an echoed one in pieces that are too short to be masked.
	taken := map[string]string{"authorization": "", "range": "", "request-range": ""}
	for _, c := range sent {
		name, _, _ := strings.Cut(c.Header, ":")
		if other := taken[pack.HeaderKey(name)]; other != "" {
			return nil, call.Errorf(call.Denied, "the credentials %s and %s both go to %s in the header %s; an admin approves %s with only one", other, c.Name, host, name, e.Pack.Name)
		}
		taken[pack.HeaderKey(name)] = c.Name
	}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if _, is := taken[pack.HeaderKey(name)]; is {
			return nil, unsendable(pack.Problem{Pointer: pack.Pointer("headers", e.asWritten(name)), Expected: "no such header, since Glovebox adds the credential for " + host})
		}
	}
	return sent, nil
}

// asWritten returns a header's name as the caller wrote it.
func (e *exchange) asWritten(name string) string {
	headers, _ := e.Arguments["headers"].(map[string]any)
	for written := range headers {
		if strings.EqualFold(written, name) {
			return written
		}
	}
	return name
}

// filled returns a request with the values of its credentials, which are scrubbed from then on.
func (e *exchange) filled(ctx context.Context, r *pack.Request) (*pack.Request, *call.Error) {
	sent, refusal := e.credentialsFor(r)
	if refusal != nil {
		return nil, refusal
	}
	values := map[string]string{}
	for _, c := range sent {
		value, err := e.credentials.ValueFor(ctx, e.Caller.Tenant, c, r.URL.Hostname())
		if err != nil {
			return nil, call.Explain(err)
		}
		values[c.Name] = value.Reveal()
		e.scrubber.add(value.Reveal())
	}
	if !e.http.AnyHost() {
		full, problems := e.http.Request(e.Arguments, values)
		if problems != nil {
			return nil, unsendable(problems...)
		}
		full.URL = r.URL
		return full, nil
	}
	full := *r
	full.Header = r.Header.Clone()
	for _, c := range sent {
		name, format, err := secretstore.SplitHeader(c.Header)
		if err != nil {
			return nil, call.Errorf(call.Failed, "the header of the credential %s is faulty; an admin stores it again", c.Name)
		}
		full.Header.Set(name, strings.Replace(format, "{}", values[c.Name], 1))
	}
	return &full, nil
}

// maxRedirects is how many are followed.
const maxRedirects = 5

// follows reports whether a reply is a redirect that leads to another request.
func (e *exchange) follows(reply *http.Response) bool {
	redirects := []int{http.StatusMovedPermanently, http.StatusFound, http.StatusSeeOther, http.StatusTemporaryRedirect, http.StatusPermanentRedirect}
	return !e.write && slices.Contains(redirects, reply.StatusCode) && reply.Header.Get("Location") != "" && !e.http.Reply.Accepts(reply.StatusCode)
}

// redirected returns the request that a redirect asks for, if the call may make it.
func (e *exchange) redirected(ctx context.Context, from *pack.Request, location string) (*pack.Request, *call.Error) {
	to, err := parseURL(from.URL, location)
	switch {
	case e.scrubber.holds(location):
		return nil, call.Errorf(call.Denied, "its URL holds a credential")
	case err != nil:
		return nil, call.Errorf(call.Denied, "its URL %v", err)
	case from.URL.Scheme == "https" && to.Scheme != "https":
		return nil, call.Errorf(call.Denied, "it leads from https to http")
	}
	if refusal := e.checkReach(to); refusal != nil {
		return nil, refusal
	}
	next := &pack.Request{Method: from.Method, URL: to, Header: from.Header.Clone()}
	if origin(to) != origin(from.URL) {
		next.Header.Del("Authorization")
		next.Header.Del("Cookie")
	}
	sent, refusal := e.credentialsFor(next)
	switch {
	case refusal != nil:
		return nil, refusal
	case overridesMethod(next):
		return nil, call.Errorf(call.Denied, "a request for %s needs an approval of its own", to)
	case sent != nil && to.Hostname() != e.first.URL.Hostname():
		// The gate has judged and recorded the call's credentials for its first host only.
		return nil, call.Errorf(call.Denied, "it would take a credential to another host; ask for %s in a call of its own", to)
	}
	if _, err := e.Caller.API.Calls.CheckCallRequest(ctx, &v1.CheckCallRequestRequest{Id: e.ID, Request: e.judged(next)}); err != nil {
		return nil, call.Explain(err)
	}
	return next, nil
}
