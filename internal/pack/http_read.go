package pack

import (
	"errors"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/hostname"
)

const (
	maxSecrets = 8
	maxHeaders = 64
	// maxUses keeps a request from being many times the size of its arguments and its credentials.
	maxUses       = 8
	maxReferences = 1000
)

// httpReader reads the `http` part of a manifest.
type httpReader struct {
	*reader
	*HTTP
	// input is nil if it is faulty.
	input *Schema
	// uses counts the references by what they name, and under the zero part all of them.
	uses map[part]int
	// inPath is set while the URL is read.
	inPath bool
}

func (r *reader) http(v value, input *Schema) *HTTP {
	h := httpReader{reader: r, HTTP: &HTTP{}, input: input, uses: map[part]int{}}
	if r.builtIn && document.Get(v.Node, "any_host") != nil {
		h.anyHost = r.flag(r.keys(v, "any_host")["any_host"])
		return h.HTTP
	}
	keys := r.keys(v, "method", "url", "query", "headers", "json", "form", "reply")
	r.require(v, keys, map[string]string{"method": "GET", "url": "https://api.tickets.example/v1/tickets/${arg:id}"})
	h.readMethod(keys["method"])
	h.readURL(keys["url"])
	h.query, h.form = h.fields(keys["query"], false), h.fields(keys["form"], true)
	h.readHeaders(keys["headers"])
	if h.hasJSON, h.hasForm = keys["json"].isSet(), keys["form"].isSet(); h.hasJSON {
		h.json = h.readJSON(keys["json"])
	}
	h.Reply = r.reply(keys["reply"])
	slices.Sort(h.secrets)
	switch h.secrets = slices.Compact(h.secrets); {
	case h.hasJSON && h.hasForm:
		r.fail(keys["form"].atKey(), "a request has one body, and this one already has `json`")
	case (h.hasJSON || h.hasForm) && IsSafe(h.Method):
		r.fail(keys["method"], "a %s has no body; use `query`", h.Method)
	case len(h.secrets) > 0 && strings.HasPrefix(h.Origin, "http:"):
		r.fail(keys["url"], "a credential is sent only over TLS; use https")
	case len(h.secrets) > maxSecrets:
		r.fail(v.atKey(), "names more than %d credentials, which is the limit", maxSecrets)
	}
	return h.HTTP
}

var scalarTypes = []string{"string", "number", "integer", "boolean"}

// template reads text in which an argument that stands alone may also have one of wholeTypes.
func (h httpReader) template(v value, text string, maySecret bool, wholeTypes ...string) template {
	t, err := parseTemplate(text)
	switch {
	case err != nil:
		h.fail(v, "%v", err)
	case t.hasSecret() && !maySecret:
		h.fail(v, "a credential goes only into `headers`, `json` or `form`, since URLs are logged and shown to approvers")
	case t.hasSecret() && t.hasArgument():
		h.fail(v, "one value cannot hold both a credential and an argument")
	case !h.inPath && slices.ContainsFunc(t, func(p part) bool { return p.slashes }):
		h.fail(v, "only an argument in `url` needs :with-slashes; remove it")
	}
	for _, p := range t {
		if named := (part{argument: p.argument, secret: p.secret}); p.literal == "" {
			if h.uses[named]++; h.uses[named] == maxUses+1 {
				h.fail(v, "%q is used more than %d times, which is the limit", p.argument+p.secret, maxUses)
			}
			if h.uses[part{}]++; h.uses[part{}] == maxReferences+1 {
				h.fail(v, "the request has more than %d references, which is the limit", maxReferences)
			}
		}
		if h.uses[part{}] > maxReferences {
			return nil
		} else if p.secret != "" {
			h.secrets = append(h.secrets, p.secret)
		}
		if p.argument == "" || h.input == nil {
			continue
		}
		h.arguments = append(h.arguments, p.argument)
		types := scalarTypes
		if _, alone := t.whole(); alone {
			types = slices.Concat(types, wholeTypes)
		} else if p.style != "" {
			types = []string{"array"}
		}
		if argument, has := h.input.argument(p.argument); !has {
			h.fail(v, "`input` has no property %q; the nearest is %q", p.argument, document.Nearest(p.argument, h.input.Properties()))
		} else if !argument.mayBe(types...) {
			h.fail(v, "%q must be %s here; a list is joined with ${arg:NAME:commas}", p.argument, typeNames(types...))
		}
	}
	return t
}

// present notes each argument of t that a call could leave out.
func (h httpReader) present(v value, t template) {
	for _, p := range t {
		if argument, has := h.input.argument(p.argument); has && !argument.required && presetOf(always(argument.schema)) == nil {
			h.fail(v, "%q is needed for each request; list it under `required`, or give it a `default`", p.argument)
		}
	}
}

func (h httpReader) readMethod(v value) {
	if !v.isSet() || !strings.Contains(v.Value, "${") {
		h.Method = h.choice(v, Methods()...)
		return
	}
	h.method = h.template(v, strings.TrimSpace(v.Value), false)
	if _, alone := h.method.whole(); !alone && h.method != nil {
		h.fail(v, "expected a method, or one argument and nothing else")
	}
	h.present(v, h.method)
}

var (
	urlParts = regexp.MustCompile(`(?s)^((?i:https?))://([^/?#]*)(.*)$`)
	// pathText is what stands in a path as it is written.
	pathText = regexp.MustCompile(`^([A-Za-z0-9._~!$&'()*+,;=:@-]|%[0-9A-Fa-f]{2})*$`)
)

// Origin returns the scheme, host and port of a URL in normal form, and the host alone. Its error reads on from the URL.
func Origin(u *url.URL) (origin, host string, err error) {
	usual, known := map[string]string{"https": "443", "http": "80"}[u.Scheme]
	port, portErr := strconv.ParseUint(u.Port(), 10, 16)
	switch host, err = hostname.Normal(u.Hostname()); {
	case !known || u.Opaque != "":
		return "", "", errors.New("does not start with https:// or http://")
	case u.User != nil:
		return "", "", errors.New("has a login, which does not belong in a URL")
	case errors.Is(err, hostname.ErrAddress):
		return "", "", errors.New("has an IP address; rules match names, so write the host's name")
	case err != nil || strings.HasPrefix(host, "*"):
		return "", "", errors.New("has no host name, such as api.shop.example")
	case u.Port() != "" && (portErr != nil || port == 0):
		return "", "", errors.New("has a port that is not from 1 to 65535")
	case u.Port() == "" || strconv.FormatUint(port, 10) == usual:
		return u.Scheme + "://" + host, host, nil
	}
	return u.Scheme + "://" + host + ":" + strconv.FormatUint(port, 10), host, nil
}

func (h httpReader) readURL(v value) {
	const expected = "a URL, such as https://api.tickets.example/v1/tickets"
	text := h.text(v, expected)
	parts := urlParts.FindStringSubmatch(text)
	switch {
	case text == "":
		return
	case parts == nil && strings.Contains(text, "${"), parts != nil && strings.Contains(parts[2], "${"):
		h.fail(v, "the scheme, host and port are written out; an argument can only be a segment of the path")
		return
	case parts == nil:
		h.fail(v, "expected %s", expected)
		return
	case strings.ContainsAny(parts[3], "?#"):
		h.fail(v, "has a ? or #; put parameters under `query`")
		return
	}
	h.URL, h.inPath = text, true
	u, err := url.Parse(parts[1] + "://" + parts[2])
	if err != nil {
		h.fail(v, "expected %s", expected)
	} else if h.Origin, h.Host, err = Origin(u); err != nil {
		h.fail(v, "%v", err)
	}
	for segment := range strings.SplitSeq(strings.TrimPrefix(parts[3], "/"), "/") {
		t := h.template(v, segment, false)
		h.present(v, t)
		if h.path = append(h.path, t); !t.hasArgument() && climbs(segment) {
			h.fail(v, "has a . or .. segment; write the path that it leads to")
		}
		if slices.ContainsFunc(t, func(p part) bool { return !pathText.MatchString(p.literal) }) {
			h.fail(v, "the segment %s must be escaped, as in %%20 for a space; an argument is written ${arg:NAME}", document.Quote(segment))
		}
	}
}

// named is [reader.pairs] for keys that are sent.
func (h httpReader) named(v value, read func(name string, v value)) {
	h.pairs(v, func(name string, child value) {
		if strings.Contains(name, "${") {
			h.fail(child.atKey(), "a name is written out; only a value can be an argument or a credential")
		} else {
			read(name, child)
		}
	})
}

func (h httpReader) single(v value) bool {
	if v.Kind != yaml.ScalarNode || document.IsNull(v.Node) {
		h.fail(v, "expected one value, found %s", document.Describe(v.Node))
		return false
	}
	return true
}

func (h httpReader) fields(v value, maySecret bool) (fields []field) {
	h.named(v, func(name string, list value) {
		for _, entry := range h.limit(list) {
			if h.single(entry) {
				fields = append(fields, field{name, h.template(entry, entry.Value, maySecret, "array")})
			}
		}
	})
	return fields
}

func (h httpReader) readHeaders(v value) {
	h.named(v, func(name string, header value) {
		if !h.single(header) || len(h.headers) > maxHeaders {
			return
		}
		t := h.template(header, strings.TrimSpace(header.Value), true)
		switch {
		case len(h.headers) == maxHeaders:
			h.fail(header.atKey(), "a request has at most %d headers", maxHeaders)
		case !IsSettable(name):
			h.fail(header.atKey(), "is not a header that a pack can set")
		case slices.ContainsFunc(h.headers, func(f field) bool { return HeaderKey(f.name) == HeaderKey(name) }):
			h.fail(header.atKey(), "this header is already set")
		case !IsHeaderText(strings.TrimSpace(header.Value)):
			h.fail(header, "expected %s", ExpectedInHeader)
		case t.hasArgument() && !TakesArgument(name), t.hasSecret() && OverridesMethod(name):
			h.fail(header, "this header changes how a request is read, so its value is written out")
		}
		h.headers = append(h.headers, field{name, t})
	})
}

func (h httpReader) readJSON(v value) any {
	switch v.Kind {
	case yaml.MappingNode:
		object := members{}
		h.named(v, func(name string, child value) { object = append(object, member{name, h.readJSON(child)}) })
		return object
	case yaml.SequenceNode:
		list := []any{}
		for _, entry := range entries(v) {
			list = append(list, h.readJSON(entry))
		}
		return list
	}
	scalar := document.Scalar(v.Node)
	if text, isText := scalar.(string); isText {
		return h.template(v, text, true, "array", "object", "null")
	}
	return scalar
}
