package pack

import (
	"encoding/json"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"
)

// withInput has the keys of the input's schema from line 9 on.
func withInput(keys string) Files {
	return manifestOf(heading + "family: words\n" + program + "output: {type: object}\ninput:\n  " + strings.ReplaceAll(keys, "\n", "\n  ") + "\n  type: object")
}

func decoded(t testing.TB, text string) map[string]any {
	t.Helper()
	v, err := Decode([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	return v.(map[string]any)
}

const ticket = `properties:
  title: {type: string, minLength: 1, maxLength: 9}
  a/b~: {const: 1}
  id: {type: integer, maximum: 9007199254740992}
  price: {type: number, multipleOf: 0.01, exclusiveMinimum: 0}
  due: {type: string, format: date}
  state: {enum: [open, 2024-01-31, 007]}
  owner: {anyOf: [{type: string}, {type: "null"}]}
  tags: {type: array, items: {type: string, pattern: "^[a-z]+$"}, uniqueItems: true}
  names: {type: object, propertyNames: {maxLength: 2}}
  parent: {$ref: "#"}
  step:
    oneOf:
      - {type: object, properties: {do: {const: click}, x: {type: integer}}, required: [do, x]}
      - {type: object, properties: {do: {const: type}, text: {type: string}}, required: [do, text]}
required: [title]
additionalProperties: false`

func TestProblemsPointAtTheValueAndSayWhatWasExpected(t *testing.T) {
	schema := mustLoad(t, withInput(ticket)).Input
	for members, want := range map[string]string{
		`"id": 7.0, "price": 19.99, "state": "2024-01-31", "owner": null, "step": {"do": "click", "x": 1}`: "",
		`"state": "007"`:                     "",
		`"id": 9007199254740993`:             "/id: at most 9007199254740992",
		`"id": "7"`:                          "/id: an integer, not a string",
		`"a/b~": 2`:                          "/a~1b~0: 1",
		`"price": 0.001`:                     "/price: a multiple of 0.01",
		`"due": "2026-02-30"`:                "/due: a string in the format date",
		`"state": "Open"`:                    `/state: one of "open", "2024-01-31", "007"`,
		`"owner": 1`:                         "/owner: a string; or null",
		`"tags": ["a", "B", "a"]`:            "/tags: no item twice; items 0 and 2 are equal | /tags/1: a string that matches ^[a-z]+$",
		`"names": {"abc": 1}`:                `/names/abc: another name: at most 2 characters, not 3`,
		`"parent": {"parent": {"title": 5}}`: "/parent/parent/title: a string, not a number | /parent/title: a string; this property is required",
		`"step": {"do": "type", "text": 1}`:  "/step/text: a string, not a number",
		`"titel": "a"`:                       `/titel: no such property; the nearest is "title" (known here: a/b~, due, id, names, owner, parent, price, state, step, tags, title)`,
	} {
		// The validator takes properties in a new order each time.
		for range 20 {
			var got []string
			for _, problem := range schema.Validate(decoded(t, `{"title": "a", `+members+"}")) {
				got = append(got, problem.Pointer+": "+problem.Expected)
			}
			if strings.Join(got, " | ") != want {
				t.Fatalf("%s\n got: %s\nwant: %s", members, strings.Join(got, " | "), want)
			}
		}
	}
}

func TestProblemsAreFewAndRepeatNoValue(t *testing.T) {
	long := strings.Repeat("SECRET", 1000)
	value := map[string]any{"title": long, "due": long, "state": long, "a/b~": long, "tags": []any{long, long}, "step": map[string]any{"do": long}}
	schema := mustLoad(t, withInput(ticket)).Input
	if got := fmt.Sprint(schema.Validate(value)); strings.Contains(got, "SECRET") || !strings.Contains(got, "/due") {
		t.Error(got)
	}
	for i := range 1000 {
		value[fmt.Sprint(i, long)] = nil
	}
	if got := schema.Validate(value); len(got) != maxProblems || len(fmt.Sprint(got)) > 16<<10 {
		t.Errorf("%d problems of %d bytes", len(got), len(fmt.Sprint(got)))
	}
}

func TestDefaultsAreFilledInAtAnyDepth(t *testing.T) {
	schema := mustLoad(t, withInput(`allOf: [{properties: {page: {default: 1}}}]
properties:
  given: {default: 1}
  tags: {default: [a]}
  absent: {properties: {x: {default: 1}}}
  steps: {items: {$ref: "#/$defs/step"}}
  either: {anyOf: [{properties: {x: {default: 1}}}]}
$defs: {step: {properties: {wait: {default: 0.5}}}}`)).Input
	for range 2 {
		got := decoded(t, `{"given": null, "steps": [{}, {"wait": 2}, 3], "either": {}}`)
		schema.Fill(got)
		if want := decoded(t, `{"page": 1, "given": null, "tags": ["a"], "steps": [{"wait": 0.5}, {"wait": 2}, 3], "either": {}}`); !reflect.DeepEqual(got, want) {
			t.Fatal(got)
		}
		got["tags"].([]any)[0] = "changed by one call"
	}
}

func TestDefaultsCannotGrowWithoutEnd(t *testing.T) {
	for keys, text := range map[string]string{
		`allOf: [{properties: {a: {default: {}}}}, {properties: {a: {$ref: "#"}}}]`:                    `{}`,
		"properties: {a: {items: {properties: {b: {default: " + strings.Repeat("b", 100_000) + "}}}}}": `{"a": [` + strings.Repeat("{},", 1000) + `{}]}`,
	} {
		got := decoded(t, text)
		mustLoad(t, withInput(keys)).Input.Fill(got)
		if encoded, err := json.Marshal(got); err != nil || len(encoded) > 5<<20 {
			t.Errorf("%.80s: %d bytes, %v", keys, len(encoded), err)
		}
	}
}

func TestFaultsOfASchemaNameTheirLine(t *testing.T) {
	for keys, want := range map[string]string{
		"requierd: [a]":                                           `line 9: input.requierd: unknown keyword; the nearest is "required"`,
		"properties:\n  a:\n    minLength: -1":                    "line 11: input.properties.a.minLength: expected at least 0",
		"properties: {a: string}":                                 `input.properties.a: expected a schema, as in {type: string}, found "string"`,
		"properties: {a: {type: text}}":                           "expected one of object, array, string",
		"properties: {a: {type: [string, null]}}":                 `put "null" in quotes`,
		"properties: {a: {required: true}}":                       "expected a list of the object's properties",
		"properties: {a: {nullable: true}}":                       `add "null" to the type`,
		"properties: {a: {format: datetime}}":                     `the nearest is "date-time"`,
		"properties: {a: {pattern: '(?=a)'}}":                     "patterns are RE2",
		"properties: {a: {maximum: 1e300, minimum: 1e-9999999}}":  "an exponent beyond 400",
		"properties:\n  a b:\n    type: integer\n    default: x":  `line 12: input.properties."a b".default: does not fit its own schema: expected an integer`,
		"properties: {a: {description: Gives a, or b}}":           "put text with a comma in quotes",
		"$ref: https://schemas.example/a.json":                    "nothing is fetched",
		"$ref: file:///etc/passwd":                                "nothing is fetched",
		"$ref: pack.yaml":                                         "nothing is fetched",
		"$ref: https://json-schema.org/draft/2020-12/schema":      "nothing is fetched",
		"$ref: '#/$defs/none'":                                    "is not a schema in input",
		"$ref: '#/x-a'\nx-a: {$ref: 'https://schemas.example/a'}": "is not a schema in input",
		"$id: https://schemas.example/a":                          "is not supported",
		"$schema: https://schemas.example/a":                      "only https://json-schema.org/draft/2020-12/schema",
		"pattern: " + strings.Repeat("a{1000}", 101):              "more than 100000 parts",
		"anyOf: [{$ref: '#'}]":                                    "leads back to itself",
		"allOf: [" + strings.Repeat("true,", maxSchemas) + "]":    "more than 4000 schemas",
	} {
		refuses(t, withInput(keys), want)
	}
	refuses(t, manifestOf(strings.Replace(plain, "output: {type: object}", "output: {type: array}", 1)), "output: expected a JSON Schema with `type: object`")
}

func TestDecodeRefusesWhatIsAmbiguousOrCostly(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for text, want := range map[string]string{
		`{"a": {"b": 1, "\u0062": 2}}`: `the key at "/a/b" is repeated`, "\"\xff\"": "not UTF-8",
		``: "ends too early", `{"a": [1`: "ends too early", `{} {}`: "more follows", `{}]`: "more follows",
		`{"a": 1,}`: "not JSON", `[1,]`: "not JSON", `[1 2]`: "not JSON", `{"a" 1}`: "not JSON", `{1: 2}`: "not JSON", `[}`: "not JSON", `]`: "not JSON", `NaN`: "not JSON",
		`{"n": 1e999999999}`: `the number at "/n"`, `1e-401`: "exponent", `1e99999999999999999999`: "exponent", strings.Repeat("9", 401): "400 digits",
		nested(maxDepth + 1): "nested more than 64 deep", "[" + strings.Repeat("[],", maxValues) + "0]": "more than 500000 values",
	} {
		if _, err := Decode([]byte(text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %s", text, err, want)
		}
	}
	for _, text := range []string{nested(maxDepth), `{"a":[9007199254740993,1e400,-0.10,"é",true,null,{}]}`} {
		v, err := Decode([]byte(" " + text + "\r\n"))
		if again, _ := json.Marshal(v); err != nil || string(again) != text {
			t.Errorf("%s became %s, %v", text, again, err)
		}
	}
}

func TestNoValueStallsACheck(t *testing.T) {
	var doubling any = map[string]any{}
	for range 60 {
		doubling = map[string]any{"a": doubling}
	}
	many := func(n int, item func(i int) any) map[string]any {
		list := make([]any, n)
		for i := range list {
			list[i] = item(i)
		}
		return map[string]any{"a": list}
	}
	for _, c := range []struct {
		keys  string
		value any
	}{
		{`oneOf: [{properties: {a: {$ref: "#"}}, required: [b]}, {properties: {a: {$ref: "#"}}, required: [c]}]`, doubling},
		{"properties: {a: {maximum: 1}}", map[string]any{"a": json.Number("1e999999999")}},
		{"properties: {a: {items: {multipleOf: 0.7}}}", many(400_000, func(int) any { return json.Number("1e400") })},
		{"properties: {a: {uniqueItems: true}}", many(20_000, func(i int) any { return []any{fmt.Sprint(i)} })},
		{"properties: {a: {items: {format: regex}}}", many(1000, func(int) any { return strings.Repeat("a{999}", 99) })},
		{"properties: {a: {pattern: '[a-z]{1000}b'}}", map[string]any{"a": strings.Repeat("a", 4<<20)}},
	} {
		began := time.Now()
		if got := mustLoad(t, withInput(c.keys)).Input.Validate(c.value); len(got) != 1 || !strings.Contains(got[0].Expected, "too costly") || time.Since(began) > 10*time.Second {
			t.Errorf("%s: %v after %v", c.keys, got, time.Since(began))
		}
	}
	// What is merely large passes.
	large := many(20_000, func(i int) any { return map[string]any{"title": "a", "id": json.Number(fmt.Sprint(i))} })
	large["text"] = strings.Repeat("a", 4<<20)
	keys := "properties: {text: {maxLength: 9000000, pattern: '^a+$'}, a: {items: {properties: {title: {type: string}, id: {type: integer}}}}}"
	if got := mustLoad(t, withInput(keys)).Input.Validate(large); got != nil {
		t.Error(got)
	}
}
