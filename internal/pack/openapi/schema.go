package openapi

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/pack"
)

// converter makes one schema of a pack from those of a description.
type converter struct {
	*API
	// loose keeps only types and structure, and admits null anywhere. Services often reply with less or more than they describe, and the call has been made by then.
	loose bool
	// defs are the schemas that references point at, and names their keys there.
	defs  *yaml.Node
	names map[*yaml.Node]string
	// left is how many more schemas it may make.
	left  int
	notes []string
	err   error
}

func (a *API) converter(loose bool, most int) *converter {
	return &converter{API: a, loose: loose, defs: mapping(), names: map[*yaml.Node]string{}, left: most}
}

// maxPatternSize leaves room in a schema for many patterns.
const maxPatternSize = 5000

var (
	jsonTypes = strings.Fields("object array string integer number boolean null")
	// bounds are numbers, and are copied as they are.
	bounds     = strings.Fields("multipleOf minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties")
	structural = strings.Fields("$ref type properties items prefixItems allOf anyOf oneOf")
	// unicodeEscape is the one common piece of ECMAScript's patterns that RE2 writes differently.
	unicodeEscape = regexp.MustCompile(`\\u[0-9A-Fa-f]{4}|\\.`)
)

// convert takes nil, for any value.
func (c *converter) convert(n *yaml.Node) *yaml.Node {
	out := mapping()
	if c.left--; c.left < 0 {
		c.err = cmp.Or(c.err, errTooLarge)
	}
	if n == nil || c.err != nil {
		return out
	} else if _, isFlag := document.Scalar(n).(bool); isFlag {
		return data(n)
	}
	isOldRef := c.old && text(n, "$ref") != ""
	for key, value := range document.Pairs(n) {
		if name := key.Value; (!c.loose || slices.Contains(structural, name)) && (!isOldRef || name == "$ref" || name == "description") {
			c.keyword(out, n, name, value)
		}
	}
	// A default is the service's to apply. Filled in here, it would overwrite a value in each update.
	if preset := document.Get(n, "default"); preset != nil && !c.loose {
		describe(out, text(out, "description")+" Default: "+document.Shorten(string(document.JSON(preset)), 100)+".")
	}
	if isTrue(n, "nullable") && !c.loose {
		return orNull(out)
	}
	return out
}

func describe(schema *yaml.Node, description string) {
	if description = prose(description, 1200); description != "" && schema.Kind == yaml.MappingNode {
		set(schema, "description", str(description))
	}
}

func (c *converter) keyword(out, n *yaml.Node, name string, value *yaml.Node) {
	_, isNumber := document.Scalar(value).(json.Number)
	switch holds := pack.Keyword(name); {
	case name == "$ref":
		c.reference(out, value.Value)
	case name == "$dynamicRef":
		c.notes = append(c.notes, "a $dynamicRef takes any value")
	case name == "type" && c.loose && len(types(n)) > 0:
		setTypes(out, unique(append(types(n), "null")))
	case name == "type":
		setTypes(out, types(n))
	case name == "description":
		describe(out, prose(value.Value, 1000))
	case name == "format" && slices.Contains(pack.Formats(), value.Value), name == "uniqueItems" && isTrue(value),
		name == "const", name == "dependentRequired":
		set(out, name, data(value))
	case name == "enum" && len(items(value)) > 0:
		set(out, name, enum(value, types(n)))
	case name == "pattern":
		c.pattern(out, value.Value)
	case name == "required":
		required := slices.DeleteFunc(texts(value), func(property string) bool { return c.isReadOnly(document.Get(n, "properties", property)) })
		setSome(out, name, strs(unique(required)...))
	case slices.Contains(bounds, name) && isNumber:
		// In 3.0, exclusiveMinimum is a flag beside minimum.
		if flag := "exclusiveM" + name[1:]; isTrue(n, flag) {
			name = flag
		}
		set(out, name, data(value))
	case holds == pack.OneSchema && value.Kind != yaml.SequenceNode:
		set(out, name, c.convert(value))
	case holds == pack.SchemaList:
		c.alternatives(out, n, name, value)
	case holds == pack.SchemaMap && name != "$defs" && name != "definitions":
		members := mapping()
		for key, member := range document.Pairs(value) {
			if c.loose || !c.isReadOnly(member) {
				members.Content = append(members.Content, str(key.Value), c.convert(member))
			}
		}
		setSome(out, name, members)
	}
}

func unique(all []string) (once []string) {
	for _, one := range all {
		if !slices.Contains(once, one) {
			once = append(once, one)
		}
	}
	return once
}

func types(n *yaml.Node) []string {
	return unique(slices.DeleteFunc(append(texts(n, "type"), text(n, "type")), func(t string) bool { return !slices.Contains(jsonTypes, t) }))
}

func setTypes(out *yaml.Node, types []string) {
	if len(types) == 1 {
		set(out, "type", str(types[0]))
	} else {
		setSome(out, "type", strs(types...))
	}
}

// enum mends the commonest slip: numbers and booleans without quotes, for a string.
func enum(values *yaml.Node, types []string) *yaml.Node {
	copied := data(values)
	for i, value := range values.Content {
		if slices.Equal(types, []string{"string"}) && value.Kind == yaml.ScalarNode && !document.IsNull(value) {
			copied.Content[i] = str(value.Value)
		}
	}
	return copied
}

func (c *converter) isReadOnly(n *yaml.Node) bool {
	resolved, _ := c.resolve(n)
	return isTrue(n, "readOnly") || isTrue(resolved, "readOnly")
}

func (c *converter) pattern(out *yaml.Node, pattern string) {
	translated := unicodeEscape.ReplaceAllStringFunc(pattern, func(escape string) string {
		if len(escape) == 6 {
			return `\x{` + escape[2:] + "}"
		}
		return escape
	})
	if size, err := pack.PatternSize(translated); err != nil || size > maxPatternSize {
		c.notes = append(c.notes, fmt.Sprintf("the pattern %s is not RE2, or is too large, and is left to the service", document.Quote(pattern)))
	} else {
		set(out, "pattern", str(translated))
	}
}

func (c *converter) alternatives(out, n *yaml.Node, name string, value *yaml.Node) {
	isChoice := name == "oneOf" || name == "anyOf"
	// A parent that lists its children, which each include it, would be applied to one value for ever.
	if isChoice && slices.ContainsFunc(items(value), func(child *yaml.Node) bool { return c.includes(child, n, map[*yaml.Node]bool{}) }) {
		return
	}
	var converted []*yaml.Node
	for _, item := range items(value) {
		converted = append(converted, c.convert(item))
	}
	// Without their bounds, or without the property that tells them apart, several may fit.
	if name == "oneOf" && (c.loose || document.Get(n, "discriminator") != nil && document.Get(n, "anyOf") == nil) {
		name = "anyOf"
	}
	setSome(out, name, list(converted...))
}

func (c *converter) includes(n, other *yaml.Node, seen map[*yaml.Node]bool) bool {
	if n, _ = c.resolve(n); n == nil || seen[n] {
		return false
	}
	seen[n] = true
	return n == other || slices.ContainsFunc(items(n, "allOf"), func(part *yaml.Node) bool { return c.includes(part, other, seen) })
}

// reference writes out a schema for a single value, and points at any other in $defs, which also ends a cycle.
func (c *converter) reference(out *yaml.Node, ref string) {
	target, err := c.target(ref)
	if err != nil {
		c.err = cmp.Or(c.err, err)
		return
	}
	if isSingle(target) && len(items(target, "enum")) <= 20 {
		for key, value := range document.Pairs(c.convert(target)) {
			if document.Get(out, key.Value) == nil {
				set(out, key.Value, value)
			}
		}
		return
	}
	if c.names[target] == "" {
		name := cmp.Or(strings.Trim(nonWord.ReplaceAllString(path.Base(ref), "_"), "_"), "schema")
		if document.Get(c.defs, name) != nil {
			name += "-" + strconv.Itoa(len(c.names))
		}
		c.names[target] = name
		set(c.defs, name, mapping())
		set(c.defs, name, c.convert(target))
	}
	set(out, "$ref", str("#/$defs/"+c.names[target]))
}

// isSingle reports whether a schema is for strings, numbers or booleans, and has no other inside it.
func isSingle(n *yaml.Node) bool {
	for key := range document.Pairs(n) {
		if holds := pack.Keyword(key.Value); key.Value == "$ref" || holds != pack.Plain && holds != pack.Unknown {
			return false
		}
	}
	return len(types(n)) > 0 && !slices.Contains(types(n), "object") && !slices.Contains(types(n), "array")
}

func orNull(schema *yaml.Node) *yaml.Node {
	has := func(key string) bool { return document.Get(schema, key) != nil }
	if slices.ContainsFunc([]string{"$ref", "allOf", "anyOf", "oneOf", "not", "const"}, has) {
		return set(mapping(), "anyOf", list(schema, set(mapping(), "type", str("null"))))
	}
	if has("type") {
		setTypes(schema, unique(append(types(schema), "null")))
	}
	if values := document.Get(schema, "enum"); values != nil && !slices.ContainsFunc(values.Content, document.IsNull) {
		values.Content = append(values.Content, plain("null"))
	}
	return schema
}
