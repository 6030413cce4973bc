package pack

import (
	"errors"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
)

const (
	schemaURL = "glovebox:///schema"
	dialect   = "https://json-schema.org/draft/2020-12/schema"
	// maxSchemas bounds the schemas inside one, since the time to compile them grows with its square.
	maxSchemas = 4000
)

// Holds says what the value of a keyword of JSON Schema is.
type Holds int

// The values of keywords.
const (
	Unknown Holds = iota
	Plain
	OneSchema
	SchemaList
	SchemaMap
)

var keywords = func() map[string]Holds {
	all := map[string]Holds{}
	for holds, names := range map[Holds]string{
		Plain: `$schema $ref $comment type enum const format pattern required dependentRequired uniqueItems multipleOf
			minimum maximum exclusiveMinimum exclusiveMaximum minLength maxLength minItems maxItems minContains maxContains minProperties maxProperties
			title description default examples deprecated readOnly writeOnly contentEncoding contentMediaType`,
		OneSchema:  "items contains additionalProperties propertyNames unevaluatedItems unevaluatedProperties not if then else",
		SchemaList: "prefixItems allOf anyOf oneOf",
		SchemaMap:  "properties patternProperties dependentSchemas $defs definitions",
	} {
		for name := range strings.FieldsSeq(names) {
			all[name] = holds
		}
	}
	return all
}()

// Keyword says what a keyword holds, if a pack's schema may have it.
func Keyword(name string) Holds { return keywords[name] }

// Formats returns the values of `format`, all of which are checked.
func Formats() []string {
	return strings.Fields("date date-time duration email hostname ipv4 ipv6 iri iri-reference json-pointer regex relative-json-pointer semver time uri uri-reference uri-template uuid")
}

// instead is the advice for keywords of other dialects, and for those that would let a reference mean two things.
var instead = map[string]string{
	"nullable": `add "null" to the type, as in type: [string, "null"]`, "example": "write `examples` with a list",
	"additionalItems": "write `prefixItems` and `items`", "dependencies": "write `dependentRequired` or `dependentSchemas`",
	"$id": byPointer, "$anchor": byPointer, "$dynamicRef": byPointer, "$dynamicAnchor": byPointer,
	"x-mcp-header": "the tool layer takes arguments from a call's body alone",
}

const byPointer = `a schema refers to its own parts by pointer, as in $ref: "#/$defs/name"`

// schemaReader finds what the compiler would let pass, such as a misspelled keyword, and knows where each schema is written.
type schemaReader struct {
	*reader
	// written has each schema by its JSON pointer.
	written     map[string]value
	refs        []value
	patternSize int
}

// schema returns nil after a fault.
func (r *reader) schema(v value) *Schema {
	if !v.isSet() {
		return nil
	}
	if of := document.Get(v.Node, "type"); of == nil || of.Value != "object" {
		r.fail(v.atKey(), "expected a JSON Schema with `type: object`")
		return nil
	}
	before, s := len(r.faults), schemaReader{reader: r, written: map[string]value{}}
	if s.walk(v, ""); len(r.faults) == before {
		r.visible(v)
	}
	for _, ref := range s.refs {
		if to, local := strings.CutPrefix(ref.Value, "#"); !local {
			r.fail(ref, "nothing is fetched or read from a file; %s", byPointer)
		} else if to, _ = url.PathUnescape(to); !s.written[to].isSet() || to == "" && ref.Value != "#" {
			r.fail(ref, "%s is not a schema in %s", document.Quote(ref.Value), v.key)
		}
	}
	if len(s.written) > maxSchemas {
		r.fail(v.atKey(), "holds more than %d schemas, which is the limit", maxSchemas)
	}
	schema := &Schema{JSON: document.JSON(v.Node)}
	decoded, err := Decode(schema.JSON)
	if err != nil {
		r.fail(v.atKey(), "cannot be used, since %v", err)
	}
	if len(r.faults) == before {
		schema.compiled = s.compile(v, decoded)
	}
	if len(r.faults) > before {
		return nil
	}
	return schema
}

func (s *schemaReader) walk(v value, at string) {
	if s.written[at] = v; v.Kind != yaml.MappingNode {
		if _, isFlag := document.Scalar(v.Node).(bool); !isFlag {
			s.fail(v, "expected a schema, as in {type: string}, found %s", document.Describe(v.Node))
		}
		return
	}
	s.pairs(v, func(name string, child value) {
		switch at := at + "/" + escapeStep.Replace(name); keywords[name] {
		case Plain:
			s.plain(name, child)
		case OneSchema:
			s.walk(child, at)
		case SchemaList:
			for i, entry := range entries(child) {
				s.walk(entry, at+"/"+strconv.Itoa(i))
			}
		case SchemaMap:
			s.pairs(child, func(key string, entry value) {
				if s.walk(entry, at+"/"+escapeStep.Replace(key)); name == "patternProperties" {
					s.pattern(entry.atKey(), key)
				}
			})
		default:
			if instead[name] != "" {
				s.fail(child.atKey(), "is not supported; %s", instead[name])
			} else if v.Style&yaml.FlowStyle != 0 && document.IsNull(child.Node) {
				s.fail(child.atKey(), "unknown keyword; between braces, put text with a comma in quotes")
			} else if !strings.HasPrefix(name, "x-") {
				s.fail(child.atKey(), "unknown keyword; the nearest is %q, and one of your own starts with x-", document.Nearest(name, slices.Sorted(maps.Keys(keywords))))
			}
		}
	})
}

func (s *schemaReader) plain(name string, v value) {
	switch name {
	case "$ref":
		if s.text(v, `a pointer in quotes, as in "#/$defs/name"`) != "" {
			s.refs = append(s.refs, v)
		}
	case "$schema":
		if strings.TrimSuffix(v.Value, "#") != dialect {
			s.fail(v, "only %s is supported; remove this key", dialect)
		}
	case "format":
		if !slices.Contains(Formats(), v.Value) {
			s.fail(v, "the format %s cannot be checked; the nearest is %q (known: %s)", document.Quote(v.Value), document.Nearest(v.Value, Formats()), strings.Join(Formats(), ", "))
		}
	case "pattern":
		s.pattern(v, v.Value)
	case "title", "description":
		s.prose(v, 8<<10)
	case "required":
		if v.Kind != yaml.SequenceNode {
			s.fail(v, "expected a list of the object's properties, as in `required: [title]`, beside `properties`")
		}
	case "type":
		for _, entry := range entries(v) {
			if document.IsNull(entry.Node) {
				s.fail(entry, `put "null" in quotes`)
			} else if types := strings.Fields("object array string integer number boolean null"); !slices.Contains(types, entry.Value) {
				s.fail(entry, "expected one of %s, found %s", strings.Join(types, ", "), document.Describe(entry.Node))
			}
		}
	}
}

func (s *schemaReader) pattern(v value, pattern string) {
	if s.patternSize > maxPatternSize {
		return
	}
	size, err := PatternSize(pattern)
	if s.patternSize += size; err != nil {
		s.fail(v, "%s; patterns are RE2, without lookaround and backreferences", document.Shorten(strconv.Quote(err.Error()), 200))
	} else if s.patternSize > maxPatternSize {
		s.fail(v, "with their repetitions written out, the patterns have more than %d parts, which is the limit; bound a length with maxLength", maxPatternSize)
	}
}

func (s *schemaReader) compile(v value, decoded any) *jsonschema.Schema {
	compiler := jsonschema.NewCompiler()
	compiler.DefaultDraft(jsonschema.Draft2020)
	compiler.AssertFormat()
	compiler.UseLoader(nil)
	compiler.UseRegexpEngine(compilePattern)
	_ = compiler.AddResource(schemaURL, decoded) // It is the only one.
	root, err := compiler.Compile(schemaURL)
	if invalid, ok := errors.AsType[*jsonschema.SchemaValidationError](err); ok {
		if miss, ok := errors.AsType[*jsonschema.ValidationError](invalid.Err); ok {
			for _, problem := range problems(nil, miss) {
				s.fail(locate(v, problem.Pointer), "expected %s", problem.Expected)
			}
			return nil
		}
	}
	if err != nil {
		s.fail(v.atKey(), "is not a usable schema: %s", document.Quote(err.Error()))
		return nil
	}
	all, visits := reachable(root), map[*jsonschema.Schema]bool{}
	where := func(location string) value {
		at, _ := url.PathUnescape(strings.TrimPrefix(location, schemaURL+"#"))
		return locate(v, at).atKey()
	}
	locations := slices.Sorted(maps.Keys(all))
	for _, location := range locations {
		if loops(all[location], visits) {
			s.fail(where(location), "leads back to itself without going into the value")
			return nil
		}
	}
	for _, schema := range all {
		takeOverNames(schema)
	}
	b := &budget{left: maxSteps}
	for _, location := range locations {
		if schema := all[location]; schema.Default != nil {
			if found := validate(schema, *schema.Default, b); found != nil {
				s.fail(where(location+"/default"), "does not fit its own schema: expected %s", found[0].Expected)
				break
			}
		}
	}
	return root
}

// loops reports whether s applies itself to its own value. Visits are true while they last.
func loops(s *jsonschema.Schema, visits map[*jsonschema.Schema]bool) bool {
	if underWay, seen := visits[s]; seen || s == nil {
		return underWay
	}
	visits[s] = true
	defer func() { visits[s] = false }()
	return slices.ContainsFunc(inPlace(s), func(next *jsonschema.Schema) bool { return loops(next, visits) })
}

// locate returns what a pointer leads to, or the last value on its way that is there.
func locate(v value, pointer string) value {
	for _, step := range strings.Split(pointer, "/")[1:] {
		from := v
		if i, err := strconv.Atoi(step); err == nil && v.Kind == yaml.SequenceNode && i >= 0 && i < len(v.Content) {
			v = entries(v)[i]
		}
		for key, n := range document.Pairs(from.Node) {
			if key.Value == unescapeStep.Replace(step) {
				v = from.child(key, n)
			}
		}
		if v == from {
			break
		}
	}
	return v
}
