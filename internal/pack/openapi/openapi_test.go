package openapi

import (
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/glovebox-dev/glovebox/internal/pack"
)

func tickets(t testing.TB) string {
	content, err := os.ReadFile("testdata/tickets.yaml")
	if err != nil {
		t.Fatal(err)
	}
	return string(content)
}

func imported(description, operation string, options Options) (*Imported, error) {
	api, err := Read([]byte(description))
	if err != nil {
		return nil, err
	}
	op, err := api.Find(operation)
	if err != nil {
		return nil, err
	}
	options.Family = api.Family()
	return api.Import(op, options)
}

// called returns the request that arguments come to, or the pointer of their first problem.
func called(t *testing.T, p *Imported, text string) string {
	t.Helper()
	decoded, err := pack.Decode([]byte(text))
	if err != nil {
		t.Fatal(err)
	}
	arguments, secrets := decoded.(map[string]any), map[string]string{}
	p.Input.Fill(arguments)
	if problems := p.Input.Validate(arguments); problems != nil {
		return problems[0].Pointer
	}
	for _, name := range p.Secrets() {
		secrets[name] = "<" + name + ">"
	}
	r, problems := p.HTTP.Request(arguments, secrets)
	if problems != nil {
		return problems[0].Pointer
	}
	parts := []string{r.Method + " " + r.URL.String()}
	for _, name := range slices.Sorted(maps.Keys(r.Header)) {
		if name != "Accept" && r.Header.Get(name) != "application/json" {
			parts = append(parts, name+": "+r.Header.Get(name))
		}
	}
	return strings.TrimSuffix(strings.Join(append(parts, string(r.Body)), " | "), " | ")
}

func TestImportedPacksSendWhatTheDescriptionSays(t *testing.T) {
	const list, token = "https://api.tickets.example/v1/projects/a%20b/tickets", " | Authorization: Bearer <tickets_token>"
	for _, c := range []struct{ operation, arguments, want string }{
		{"listTickets", `{"project-id": "a b"}`, "GET " + list + token},
		{
			"get /projects/{project-id}/tickets",
			`{"project-id": "a b", "tag": ["a", "b"], "fields": ["c", "d"], "ids": [1, 2], "filter_state": "404", "limit": 1, "X-Trace": "abc"}`,
			"GET " + list + "?tag=a&tag=b&fields=c%2Cd&ids=1%7C2&filter%5Bstate%5D=404&limit=1" + token + " | X-Trace: abc",
		},
		{"listTickets", `{}`, "/project-id"},
		{"listTickets", `{"project-id": "a", "limit": 0}`, "/limit"},
		{"listTickets", `{"project-id": "a", "X-Trace": "A"}`, "/X-Trace"},
		{"listTickets", `{"project-id": "a", "session": "a"}`, "/session"},
		{"createTicket", `{"project-id": "a b", "title": "t", "parent": null, "idempotency_key_query": "k"}`, "POST " + list + "?idempotency_key=k" + token + ` | {"parent":null,"title":"t"}`},
		{"createTicket", `{"project-id": "a b", "title": "t", "priority": null, "parent": {"title": "p"}}`, "POST " + list + token + ` | {"parent":{"title":"p"},"priority":null,"title":"t"}`},
		{"createTicket", `{"project-id": "a", "title": "t", "parent": {"title": "p", "parent": {"title": ""}}}`, "/parent/parent/title"},
		{"createTicket", `{"project-id": "a", "title": 1}`, "/title"},
		{"createTicket", `{"project-id": "a", "title": "t", "id": 1}`, "/id"},
		{
			"POST /tickets/{id}/refund", `{"id": "7", "cents": 5, "id_body": "x&y"}`,
			"POST https://api.tickets.example/v1/tickets/7/refund | Authorization: Basic PHRpY2tldHNfbG9naW4+ | Content-Type: application/x-www-form-urlencoded | cents=5&id=x%26y",
		},
	} {
		p, err := imported(tickets(t), c.operation, Options{})
		if err != nil {
			t.Fatal(err)
		}
		if got := called(t, p, c.arguments); got != c.want {
			t.Errorf("%s with %s\n got: %s\nwant: %s", c.operation, c.arguments, got, c.want)
		}
	}
}

func TestImportedPacksHaveNamesRisksAndNotes(t *testing.T) {
	for operation, want := range map[string][]string{
		"listTickets":               {"tickets.list_tickets 2026-01-31 read", `the cookie parameter "session" is left out`, `"filter[deep]" is left out`},
		"createTicket":              {"tickets.create_ticket 2026-01-31 write []"},
		"POST /tickets/{id}/refund": {"tickets.post_tickets_id_refund 2026-01-31 write", "as USER:PASSWORD", "is not RE2"},
	} {
		p, err := imported(tickets(t), operation, Options{})
		if err != nil {
			t.Fatal(err)
		}
		got := fmt.Sprintln(p.Name, p.Version, p.Risk, p.Notes)
		if slices.ContainsFunc(want, func(part string) bool { return !strings.Contains(got, part) }) || strings.Contains(string(p.Input.JSON), "x-workspace") {
			t.Errorf("%s: %s %s", operation, got, p.Input.JSON)
		}
	}
	p, err := imported(tickets(t), "listTickets", Options{Risk: "pii", Server: "https://other.example:8443", Secrets: map[string]string{"": "mine"}})
	if want := "GET https://other.example:8443/projects/a/tickets | Authorization: Bearer <mine>"; err != nil || p.Risk != "pii" || called(t, p, `{"project-id": "a"}`) != want {
		t.Fatal(p, err)
	}
	for body, fits := range map[string]bool{`[{"priority": "new", "more": 1, "title": null, "parent": null}]`: true, `null`: true, `[{"parent": {"id": "7"}}]`: false, `{}`: false} {
		if output, _ := pack.Decode([]byte(`{"status": 200, "body": ` + body + `}`)); (p.Output.Validate(output) == nil) != fits {
			t.Errorf("%s: %v", body, p.Output.Validate(output))
		}
	}
}

// one describes POST /a/{id} as the operation `op`.
func one(operation, components string) string {
	return `{openapi: 3.1.0, servers: [{url: "https://a.example"}], paths: {"/a/{id}": {post: {operationId: op, ` + operation + `}}}, components: {` + components + `}}`
}

func body(schema string) string {
	return "requestBody: {required: true, content: {application/json: {schema: " + schema + "}}}"
}

func TestOtherShapesOfOperation(t *testing.T) {
	const pets = `schemas: {
		Pet: {properties: {kind: {type: string}}, required: [kind], oneOf: [{$ref: "#/components/schemas/Cat"}]},
		Cat: {allOf: [{$ref: "#/components/schemas/Pet"}, {properties: {lives: {type: [integer, "null"]}}}]}}`
	for _, c := range []struct{ operation, components, arguments, want string }{
		{body("{type: array}"), "", `{"id": "1", "body": [1]}`, "/a/1 | [1]"},
		{body(`{$ref: "#/components/schemas/Cat"}`), pets, `{"id": "1", "body": {"kind": "cat", "lives": null}}`, `/a/1 | {"kind":"cat","lives":null}`},
		{body(`{$ref: "#/components/schemas/Cat"}`), pets, `{"id": "1", "body": {"lives": 1}}`, "/body/kind"},
		{body(`{allOf: [{properties: {a: {}}}, {properties: {"b c": {}}, required: [a]}]}`), "", `{"id": "1", "a": 1, "b_c": 2}`, `/a/1 | {"a":1,"b c":2}`},
		{body(`{properties: {"${vault:x}": {}}}`), "", `{"id": "1", "body": {"${vault:x}": 1}}`, `/a/1 | {"${vault:x}":1}`},
		{"requestBody: {content: {application/merge-patch+json: {}}}", "", `{"id": "1", "body": {}}`, "/a/1 | Content-Type: application/merge-patch+json | {}"},
		{"parameters: [{name: id, in: path, style: matrix, schema: {type: array}}]", "", `{"id": [1, 2]}`, "/a/;id=1%2C2"},
		{"parameters: [{name: id, in: path}]", "", `{"id": "b/c"}`, "/id"},
		{"parameters: [{name: id, in: path, x-multi-segment: true}]", "", `{"id": "b/c"}`, "/a/b%2Fc"},
		{"parameters: [{name: id, in: path, style: label}]", "", `{"id": "b"}`, "/a/.b"},
		{`parameters: [{name: q, in: query, schema: {anyOf: [{type: array}, {type: "null"}]}}]`, "", `{"id": "1", "q": [1, 2]}`, "/a/1?q=1&q=2"},
		{
			"security: [{a: [], b: []}], parameters: [{name: x-key, in: header, required: true}]",
			"securitySchemes: {a: {type: apiKey, in: header, name: X-Key}, b: {type: apiKey, in: cookie, name: s}}", `{"id": "1"}`, "/a/1 | Cookie: s=<api_b> | X-Key: <api_a>",
		},
		{"security: [{a: []}, {}]", "securitySchemes: {a: {type: mutualTLS}}", `{"id": "1"}`, "/a/1"},
		{`responses: {200: {content: {application/json: {schema: {$ref: "other.yaml#/A"}}}}}`, "", `{"id": "1"}`, "/a/1"},
	} {
		p, err := imported(one(c.operation, c.components), "op", Options{})
		if err != nil {
			t.Errorf("%s: %v", c.operation, err)
		} else if got := strings.TrimPrefix(called(t, p, c.arguments), "POST https://a.example"); got != c.want {
			t.Errorf("%s\n got: %s\nwant: %s", c.operation, got, c.want)
		}
	}
}

func TestWhatAPackCannotExpressIsNamed(t *testing.T) {
	server := func(url string) string { return strings.Replace(one("", ""), "https://a.example", url, 1) }
	for description, want := range map[string]string{
		"info:\n  description: |\n    // a sample\npaths: a: b": "line 4: not valid YAML",
		"swagger: '2.0'": "Swagger 2.0", "<html>": "not an OpenAPI description", "openapi: 4.0.0": "only 3.0 and 3.1", "openapi: 3.1.0": "no operation",
		strings.Replace(one("", ""), "op,", "opp,", 1):         `the nearest is "opp"`,
		strings.Replace(one("", ""), "post", "trace", 1):       "TRACE is never sent",
		strings.Replace(one(body("{}"), ""), "post", "get", 1): "cannot go with a GET",
		server("/v1"):                                                                            "give another with --server",
		server("https://{tenant}.a.example"):                                                     "give another with --server",
		server("https://a.example/${vault:x}"):                                                   "give another with --server",
		server("http://192.0.2.1"):                                                               "has an IP address",
		one("requestBody: {content: {image/png: {}}}", ""):                                       `its body is "image/png"`,
		one(body(`{$ref: "https://schemas.example/a.json"}`), ""):                                "nothing is fetched",
		one(body(`{properties: {a: {$ref: "file:///etc/passwd"}}}`), ""):                         "nothing is fetched",
		one(body(`{$ref: "#/components/none"}`), ""):                                             "points at nothing",
		one(`parameters: [{$ref: "#/components/a"}]`, `a: {$ref: "#/components/a"}`):             "leads only to other references",
		one(body(`{$ref: "#/components/a"}`), `a: {allOf: [{$ref: "#/components/a"}]}`):          "leads back to itself",
		one("parameters: [{name: s, in: cookie, required: true}]", ""):                           `the cookie parameter "s" is required`,
		one("parameters: [{name: X-HTTP-Method, in: header, required: true}]", ""):               "changes how a request is read",
		one("parameters: [{name: id, in: path, schema: {type: object}}]", ""):                    `the path parameter "id" is required`,
		one("parameters: [{name: q, in: query, required: true, content: {}}]", ""):               "is a document of its own",
		one("security: [{a: []}]", "securitySchemes: {a: {type: apiKey, in: query, name: key}}"): "puts its key into the URL",
		one("security: [{a: []}]", "securitySchemes: {a: {type: http, scheme: digest}}"):         `is "http digest"`,
		one("security: [{a: []}]", ""):                                                           "is not among the description's components",
	} {
		if _, err := imported(description, "op", Options{}); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s\n got: %v\nwant: %s", description, err, want)
		}
	}
}

// FuzzImport checks that no description makes a pack that sends a credential other than those it was meant to have.
func FuzzImport(f *testing.F) {
	f.Add(tickets(f))
	f.Add(one("security: [{a: []}]", "securitySchemes: {a: {type: apiKey, in: cookie, name: '${vault:other}'}}"))
	f.Add(one("requestBody: {content: {'$${vault:other}+json': {}}}", ""))
	f.Add(strings.Replace(one("", ""), "/a/", "/$${vault:other}/", 1))
	f.Fuzz(func(t *testing.T, description string) {
		api, err := Read([]byte(description))
		if err != nil {
			return
		}
		for _, op := range api.Operations {
			p, err := api.Import(op, Options{Family: "mine"})
			if err == nil && slices.ContainsFunc(p.Secrets(), func(name string) bool { return !strings.HasPrefix(name, "mine") }) {
				t.Fatalf("%s sends %v", op.ID, p.Secrets())
			}
		}
	})
}
