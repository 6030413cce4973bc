package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/pack"
)

// parameter is a value in the path, the query, a header or a form.
type parameter struct {
	name, in, style, description string
	explode, required            bool
	// slashes is set if the description says that a value in the path may hold them.
	slashes bool
	schema  *yaml.Node
}

// newParameter takes its style from how.
func newParameter(name, in string, how, schema *yaml.Node) parameter {
	p := parameter{name: name, in: in, style: text(how, "style"), description: text(how, "description"), schema: schema}
	if p.style == "" && (in == "query" || in == "body") {
		p.style = "form"
	}
	p.explode = isTrue(how, "explode") || p.style == "form" && text(how, "explode") == ""
	p.slashes = in == "path" && (isTrue(how, "x-multi-segment") || isTrue(how, "allowReserved"))
	return p
}

var notInArgument = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

// argument adds one to the input, under a name near the one that the service has for it.
func (m *importer) argument(p parameter) string {
	name := cmp.Or(strings.Trim(notInArgument.ReplaceAllString(p.name, "_"), "_"), "value")
	name = name[:min(len(name), 52)]
	for base, i := name+"_"+p.in, 1; name == pack.IdempotencyArgument || document.Get(m.arguments, name) != nil; i++ {
		name = strings.TrimSuffix(fmt.Sprintf("%s_%d", base, i), "_1")
	}
	schema := m.convert(p.schema)
	if description := prose(p.description, 1000); description != "" && description != text(p.schema, "description") {
		describe(schema, description+" "+text(schema, "description"))
	}
	if set(m.arguments, name, schema); p.required {
		m.required = append(m.required, name)
	}
	return name
}

// leaveOut notes what a pack cannot send, unless the service needs it.
func (m *importer) leaveOut(what string, required bool, err error) error {
	if err == nil {
		return nil
	} else if required {
		return fmt.Errorf("%s is required, and %w", what, err)
	}
	m.notes = append(m.notes, fmt.Sprintf("%s is left out, since it %v", what, err))
	return nil
}

// declared returns the path's parameters, with the operation's own in their place.
func (m *importer) declared() (all []parameter, err error) {
	for _, n := range slices.Concat(items(m.op.item, "parameters"), items(m.op.node, "parameters")) {
		if n, err = m.resolve(n); err != nil {
			return nil, err
		}
		p := newParameter(text(n, "name"), strings.ToLower(text(n, "in")), n, document.Get(n, "schema"))
		if p.required = p.in == "path" || isTrue(n, "required"); document.Get(n, "content") != nil {
			p.style = "content"
		}
		all = append(slices.DeleteFunc(all, func(other parameter) bool { return other.in == p.in && other.name == p.name }), p)
	}
	return all, nil
}

// parameters returns the path's template.
func (m *importer) parameters() (string, error) {
	all, err := m.declared()
	if err != nil {
		return "", err
	}
	path, err := m.path(all)
	for _, p := range all {
		var refusal error
		switch p.in {
		case "path":
		case "query":
			refusal = m.field(m.query, p)
		case "header":
			refusal = m.inHeader(p)
		default:
			refusal = errors.New("is not in the path, the query or a header")
		}
		err = cmp.Or(err, m.leaveOut(fmt.Sprintf("the %s parameter %s", p.in, document.Quote(p.name)), p.required, refusal))
	}
	return path, err
}

func (m *importer) path(all []parameter) (string, error) {
	if !strings.HasPrefix(m.op.Path, "/") || strings.ContainsAny(m.op.Path, "?#") {
		return "", errors.New("its path does not start with /, or has a ? or #")
	}
	literal := func(text string) string {
		if plain, err := url.PathUnescape(text); err == nil {
			if escaped := (&url.URL{Path: plain, RawPath: text}).EscapedPath(); !strings.ContainsAny(escaped, "[]") {
				return escaped
			}
		}
		return strings.ReplaceAll(url.PathEscape(text), "%2F", "/")
	}
	var path strings.Builder
	filled, from := map[string]string{}, 0
	for _, at := range variable.FindAllStringIndex(m.op.Path, -1) {
		name := m.op.Path[at[0]+1 : at[1]-1]
		p := parameter{name: name, in: "path", required: true, schema: set(mapping(), "type", str("string"))}
		if i := slices.IndexFunc(all, func(p parameter) bool { return p.in == "path" && p.name == name }); i >= 0 {
			p = all[i]
		}
		if filled[name] == "" {
			prefix, known := map[string]string{"": "", "simple": "", "label": ".", "matrix": ";" + url.PathEscape(name) + "="}[p.style]
			reference, err := m.joined(p, known, !p.explode || prefix == "")
			if err != nil {
				return "", m.leaveOut("the path parameter "+document.Quote(name), true, err)
			}
			filled[name] = prefix + reference
		}
		// A $ just before a reference would make that literal.
		before := literal(m.op.Path[from:at[0]])
		if strings.HasSuffix(before, "$") {
			before = strings.TrimSuffix(before, "$") + "%24"
		}
		path.WriteString(before + filled[name])
		from = at[1]
	}
	return path.String() + literal(m.op.Path[from:]), nil
}

func (m *importer) inHeader(p parameter) error {
	isSet := slices.ContainsFunc(m.headers.Content, func(n *yaml.Node) bool { return pack.HeaderKey(n.Value) == pack.HeaderKey(p.name) })
	switch key := pack.HeaderKey(p.name); {
	case isSet, key == "accept", key == "content-type", key == "authorization":
		// A credential has it, or OpenAPI says to ignore it.
		return nil
	case !pack.TakesArgument(p.name):
		return errors.New("changes how a request is read")
	}
	reference, err := m.joined(p, p.style == "" || p.style == "simple", true)
	if err == nil {
		set(m.headers, p.name, str(reference))
	}
	return err
}

type shape int

const (
	single shape = iota
	singles
	object
	other
)

// shapeOf takes a schema with alternatives for the simplest of them.
func (m *importer) shapeOf(n *yaml.Node, depth int) shape {
	n, err := m.resolve(n)
	if m.err = cmp.Or(m.err, err); depth > 4 {
		return other
	}
	kinds := slices.DeleteFunc(types(n), func(t string) bool { return t == "null" })
	switch {
	case slices.Equal(kinds, []string{"array"}), len(kinds) == 0 && document.Get(n, "items") != nil:
		if m.shapeOf(document.Get(n, "items"), depth+1) == single {
			return singles
		}
		return other
	case slices.Equal(kinds, []string{"object"}), len(kinds) == 0 && document.Get(n, "properties") != nil:
		return object
	case len(kinds) > 0:
		return single
	}
	var shapes []shape
	for _, part := range slices.Concat(items(n, "anyOf"), items(n, "oneOf"), items(n, "allOf")) {
		if text(part, "type") != "null" {
			shapes = append(shapes, m.shapeOf(part, depth+1))
		}
	}
	if len(shapes) == 0 {
		return single
	}
	return slices.Min(shapes)
}

func errStyle(p parameter) error {
	if p.style == "content" {
		return errors.New("is a document of its own")
	}
	return fmt.Errorf("has a shape that a pack cannot write in the style %s", document.Quote(cmp.Or(p.style, "simple")))
}

// joined adds a parameter that is one value, or a list with commas.
func (m *importer) joined(p parameter, knownStyle, mayJoin bool) (string, error) {
	switch shape := m.shapeOf(p.schema, 0); {
	case knownStyle && shape == single && p.slashes:
		return "${arg:" + m.argument(p) + ":with-slashes}", nil
	case knownStyle && shape == single:
		return "${arg:" + m.argument(p) + "}", nil
	case knownStyle && shape == singles && mayJoin:
		return "${arg:" + m.argument(p) + ":commas}", nil
	}
	return "", errStyle(p)
}

// field adds a parameter of a query or a form. Each property of an object becomes an argument of its own.
func (m *importer) field(fields *yaml.Node, p parameter) error {
	separator, joins := map[string]string{"form": ":commas", "spaceDelimited": ":spaces", "pipeDelimited": ":pipes"}[p.style]
	shape, deep := m.shapeOf(p.schema, 0), p.style == "deepObject"
	switch {
	case p.style == "content", document.Get(fields, p.name) != nil:
	case shape == single, shape == singles && joins && p.explode:
		set(fields, p.name, str("${arg:"+m.argument(p)+"}"))
		return nil
	case shape == singles && joins:
		set(fields, p.name, str("${arg:"+m.argument(p)+separator+"}"))
		return nil
	case shape == singles && deep:
		set(fields, p.name+"[]", str("${arg:"+m.argument(p)+"}"))
		return nil
	case shape == object && (deep || p.style == "form" && p.explode):
		properties, _ := m.properties(p.schema, p.in, 0)
		for _, property := range properties {
			if property.required = property.required && p.required; deep {
				property.name = p.name + "[" + property.name + "]"
			}
			err := errStyle(p)
			if shape := m.shapeOf(property.schema, 0); shape == single || shape == singles {
				err = m.field(fields, property)
			}
			if err := m.leaveOut("its property "+document.Quote(property.name), property.required, err); err != nil {
				return err
			}
		}
		if len(properties) > 0 {
			return nil
		}
	}
	return errStyle(p)
}
