package openapi

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/pack"
)

const formType = "application/x-www-form-urlencoded"

// body returns `json` or `form` and its template, which is nil for no body.
func (m *importer) body() (key string, template *yaml.Node, err error) {
	body, err := m.resolve(document.Get(m.op.node, "requestBody"))
	if err != nil || document.Get(body, "content") == nil {
		return "", nil, err
	}
	required := isTrue(body, "required")
	var mediaTypes []string
	var form *yaml.Node
	for key, content := range document.Pairs(document.Get(body, "content")) {
		if mediaTypes = append(mediaTypes, key.Value); strings.HasPrefix(strings.ToLower(key.Value), formType) {
			form = content
		}
	}
	media, schema := jsonContent(body)
	for _, wildcard := range []string{"application/*+json", "*/*"} {
		if content := document.Get(body, "content", wildcard); media == "" && content != nil && text(content, "schema", "format") != "binary" {
			media, schema = "application/json", document.Get(content, "schema")
		}
	}
	switch {
	case pack.IsSafe(m.op.Method):
		properties, _ := m.properties(cmp.Or(schema, document.Get(form, "schema")), "body", 0)
		if required || len(properties) > 0 {
			err = m.leaveOut("its body", required, fmt.Errorf("cannot go with a %s", m.op.Method))
		}
		return "", nil, err
	case media != "":
		if media != "application/json" {
			set(m.headers, "Content-Type", str(pack.Literal(media)))
		}
		return "json", m.jsonBody(schema, text(body, "description"), required), nil
	case form != nil:
		template, err = m.formBody(form)
		return "form", template, err
	case mediaTypes == nil:
		return "", nil, nil
	}
	// Few descriptions say that a body is required, and an upload without its file is no use.
	return "", nil, fmt.Errorf("its body is %s, and a pack sends only JSON or a form", document.Quote(strings.Join(mediaTypes, ", ")))
}

// jsonBody makes an argument of each property of a plain object, and otherwise one of the whole body.
func (m *importer) jsonBody(schema *yaml.Node, description string, required bool) *yaml.Node {
	properties, isPlain := m.properties(schema, "body", 0)
	if !isPlain || len(properties) == 0 {
		return str("${arg:" + m.argument(parameter{name: "body", in: "json", description: description, required: required, schema: schema}) + "}")
	}
	template := mapping()
	for _, p := range properties {
		set(template, p.name, str("${arg:"+m.argument(p)+"}"))
	}
	return template
}

func (m *importer) formBody(content *yaml.Node) (*yaml.Node, error) {
	schema, template := document.Get(content, "schema"), mapping()
	properties, isPlain := m.properties(schema, "body", 0)
	if !isPlain && len(properties) == 0 {
		return nil, errors.New("its form is not an object with named properties")
	} else if !isPlain {
		m.notes = append(m.notes, "its form takes only the properties that are named outright")
	}
	for _, property := range properties {
		p := newParameter(property.name, "body", document.Get(content, "encoding", property.name), property.schema)
		p.required = property.required
		if err := m.leaveOut("the form's field "+document.Quote(p.name), p.required, m.field(template, p)); err != nil {
			return nil, err
		}
	}
	return template, nil
}

// notPlain are the keywords whose meaning an object would lose if it were taken apart.
var notPlain = strings.Fields("anyOf oneOf not if enum const patternProperties propertyNames dependentRequired dependentSchemas minProperties maxProperties unevaluatedProperties")

// properties returns those of an object and of its allOf that a request may have. It is plain if they are all that it says.
func (m *importer) properties(schema *yaml.Node, in string, depth int) (all []parameter, isPlain bool) {
	n, err := m.resolve(schema)
	if m.left--; err != nil || depth > 8 || m.left < 0 {
		return nil, false
	}
	more := document.Get(n, "additionalProperties")
	isPlain = (more == nil || more.Value == "false") && (len(types(n)) == 0 || slices.Contains(types(n), "object")) &&
		!slices.ContainsFunc(notPlain, func(key string) bool { return document.Get(n, key) != nil })
	add := func(p parameter) {
		if slices.ContainsFunc(all, func(other parameter) bool { return other.name == p.name }) || strings.Contains(p.name, "${") {
			isPlain = false
		} else {
			all = append(all, p)
		}
	}
	required := texts(n, "required")
	for _, part := range items(n, "allOf") {
		some, partIsPlain := m.properties(part, in, depth+1)
		resolved, _ := m.resolve(part)
		isPlain, required = isPlain && partIsPlain, append(required, texts(resolved, "required")...)
		for _, p := range some {
			add(p)
		}
	}
	for key, property := range document.Pairs(document.Get(n, "properties")) {
		if !m.isReadOnly(property) {
			add(newParameter(key.Value, in, nil, property))
		}
	}
	for i, p := range all {
		all[i].required = p.required || slices.Contains(required, p.name)
	}
	return all, isPlain
}
