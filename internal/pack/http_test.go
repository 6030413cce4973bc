package pack

import (
	"bufio"
	"bytes"
	"encoding/json"
	"flag"
	"io"
	"maps"
	"net/http"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

const (
	requestHeading = `name: tickets.change
version: 1
family: tickets
description: Changes a ticket.
risk: write
output: {type: object}
input:
  type: object
  properties:
    id: {type: [string, integer]}
    text: {type: string}
    note: {type: string}
    tags: {type: array}
    value: {}
    method: {type: string, default: GET}
  required: [id]
`
	everyPlace = requestHeading + `http:
  method: PUT
  url: HTTPS://API.tickets.example:443/v1/${arg:id}/${arg:id}.json
  query: {q: "${arg:text}", fixed: a&b, tag: "${arg:tags}"}
  headers:
    Authorization: Bearer ${vault:tickets}
    X-Note: from ${arg:note}
  json:
    token: ${vault:tickets}
    fields: {text: "${arg:text}", line: "<${arg:text}> $${arg:id}", value: "${arg:value}", fixed: [1.50, null, "2"]}
`
	secret = "made-up-secret"
)

func requestOf(lines string) Files {
	return manifestOf(requestHeading + "http:\n  " + strings.ReplaceAll(lines, "\n", "\n  "))
}

// overTheWire returns a request as a server reads it.
func overTheWire(t rapid.TB, r *Request) (*http.Request, []byte) {
	out, err := http.NewRequest(r.Method, r.URL.String(), bytes.NewReader(r.Body))
	if err != nil {
		t.Fatal(err)
	}
	out.Header = r.Header
	var wire bytes.Buffer
	if err := out.Write(&wire); err != nil {
		t.Fatal(err)
	}
	reader := bufio.NewReader(&wire)
	in, err := http.ReadRequest(reader)
	if err != nil {
		t.Fatal(err)
	}
	body, _ := io.ReadAll(in.Body)
	if rest, _ := io.ReadAll(reader); len(rest) > 0 {
		t.Fatalf("%q follows the request", rest)
	}
	return in, body
}

var hostileText = rapid.Custom(func(t *rapid.T) string {
	pieces := rapid.SampledFrom([]string{
		".", "..", "/", `\`, "%", "%2e", "%2F", "%252e", "?", "#", "&", "=", ";", "+", " ", "@", ":", ",", `"`, "'", "{", "}", "a", "é", "\u2028",
		"\r\n", "\n", "\x00", "X-Evil: 1", "//evil.example", "${vault:tickets}", "${arg:id}", "$", `","token":"`,
	})
	return strings.Join(rapid.SliceOfN(rapid.OneOf(pieces, pieces, pieces, rapid.StringN(0, 3, -1)), 0, 5).Draw(t, "pieces"), "")
})

func TestAnArgumentStaysInItsPlace(t *testing.T) {
	for name, value := range map[string]string{"rapid.seed": "7", "rapid.checks": "3000"} {
		if f := flag.Lookup(name); f.Value.String() == f.DefValue {
			_ = f.Value.Set(value)
		}
	}
	h := mustLoad(t, manifestOf(everyPlace)).HTTP
	form := mustLoad(t, requestOf("method: POST\nurl: https://a.example\nform: {token: '${vault:tickets}', text: '${arg:text}'}")).HTTP
	secrets, sent := map[string]string{"tickets": secret}, 0
	rapid.Check(t, func(t *rapid.T) {
		id, text, note := hostileText.Draw(t, "id"), hostileText.Draw(t, "text"), hostileText.Draw(t, "note")
		arguments := map[string]any{"id": id, "text": text, "note": note, "tags": []any{text, id}, "value": map[string]any{text: id}}

		r, _ := form.Request(arguments, secrets)
		_, body := overTheWire(t, r)
		if got, err := url.ParseQuery(string(body)); err != nil || !reflect.DeepEqual(got, url.Values{"token": {secret}, "text": {text}}) {
			t.Fatalf("the form is %q", body)
		}

		r, problems := h.Request(arguments, secrets)
		for _, problem := range problems {
			if problem.Pointer != "/id" && problem.Pointer != "/note" {
				t.Fatalf("refused for %v", problem)
			}
		}
		if problems != nil {
			return
		}
		sent++
		in, body := overTheWire(t, r)
		segments := strings.Split(strings.Split(in.RequestURI, "?")[0], "/")
		for i := range segments {
			segments[i], _ = url.PathUnescape(segments[i])
		}
		if in.Host != "api.tickets.example" || id == "" || !slices.Equal(segments, []string{"", "v1", id, id + ".json"}) {
			t.Fatalf("it went to %s%s", in.Host, in.RequestURI)
		}
		// Nor does it climb or descend for a server that decodes first, even twice.
		twice, _ := url.PathUnescape(in.URL.Path)
		for _, reading := range []string{in.URL.Path, twice} {
			if reading = strings.ReplaceAll(reading, `\`, "/"); slices.Contains(strings.Split(reading, "/"), "..") || strings.Count(reading, "/") > 3 {
				t.Fatalf("%s can be read as %s", in.RequestURI, path.Clean(reading))
			}
		}
		if got, err := url.ParseQuery(in.URL.RawQuery); err != nil || !reflect.DeepEqual(got, url.Values{"q": {text}, "fixed": {"a&b"}, "tag": {text, id}}) {
			t.Fatalf("the query is %s", in.URL.RawQuery)
		}
		if names := slices.Sorted(maps.Keys(in.Header)); strings.Join(names, " ") != "Authorization Content-Length Content-Type User-Agent X-Note" ||
			in.Header.Get("X-Note") != strings.TrimSpace("from "+note) || in.Header.Get("Authorization") != "Bearer "+secret {
			t.Fatalf("the header is %q", in.Header)
		}
		got, err := Decode(body)
		want := map[string]any{"token": secret, "fields": map[string]any{
			"text": text, "line": "<" + text + "> ${arg:id}", "value": arguments["value"], "fixed": []any{json.Number("1.50"), nil, "2"},
		}}
		if err != nil || !reflect.DeepEqual(got, any(want)) {
			t.Fatalf("the body is %s", body)
		}
	})
	if sent < 100 {
		t.Errorf("only %d requests were made", sent)
	}
}

func TestRequestsFromArguments(t *testing.T) {
	const get = "method: GET\nurl: https://a.example/${arg:id}\n"
	const deep = "method: GET\nurl: https://a.example/${arg:id:with-slashes}"
	for _, c := range []struct{ manifest, arguments, want string }{
		{get + "query: {q: '${arg:text}', v: '${arg:value}', n: [1, 2]}", `{"id": 1e3, "value": null}`, "GET https://a.example/1000?n=1&n=2 "},
		{get + "query: {t: '${arg:tags:pipes}'}", `{"id": "a?b c", "tags": ["a", 1.5, true]}`, "GET https://a.example/a%3Fb%20c?t=a%7C1.5%7Ctrue "},
		{get + "query: {t: '${arg:tags:commas}'}", `{"id": 1, "tags": ["a", "b,c"]}`, "/tags/1"},
		{get + "query: {v: '${arg:value}'}", `{"id": 1, "value": {"a": 1}}`, "/value"},
		{get, `{"id": ""}`, "/id"}, {get, `{"id": "."}`, "/id"}, {get, `{"id": ".."}`, "/id"}, {get, `{"id": "a/../../b"}`, "/id"},
		{get, `{"id": "%2e%2E"}`, "/id"}, {get, `{"id": "..;a"}`, "/id"}, {get, `{"id": "a\n"}`, "/id"}, {get, `{"id": null}`, "/id"},
		{get, `{"id": "7/delete"}`, "/id"}, {get, `{"id": "7\\delete"}`, "/id"}, {get, `{"id": "7%2Fdelete"}`, "/id"}, {get, `{"id": " "}`, "/id"},
		{deep, `{"id": "a/b"}`, "GET https://a.example/a%2Fb "}, {deep, `{"id": "a/../b"}`, "/id"}, {deep, `{"id": "a\\..\\b"}`, "/id"}, {deep, `{"id": "/"}`, "/id"},
		{get, `{"id": "..."}`, "GET https://a.example/... "},
		{get, `{"id": "` + strings.Repeat("a", MaxURLBytes) + `"}`, ""},
		{"method: GET\nurl: https://a.example/.${arg:id}", `{"id": "."}`, "/id"},
		{get + "headers: {X-A: '${arg:text}'}", `{"id": 1, "text": "a\r\nX-B: 1"}`, "/text"},
		{"method: patch\nurl: http://a.example:8080/a/\njson: {a: '${arg:text}', b: '${arg:value}'}", `{"value": null}`, `PATCH http://a.example:8080/a/ {"b":null}`},
		{"method: POST\nurl: https://a.example\njson: ${arg:value}", `{"value": [9007199254740993]}`, `POST https://a.example/ [9007199254740993]`},
		{"method: ${arg:method}\nurl: https://a.example\njson: {a: 1}", `{"method": "delete"}`, `DELETE https://a.example/ {"a":1}`},
		{"method: ${arg:method}\nurl: https://a.example\njson: {a: 1}", `{"method": "GET"}`, `GET https://a.example/ `},
		{"method: ${arg:method}\nurl: https://a.example", `{"method": "TRACE"}`, "/method"},
		{"method: POST\nurl: https://a.example\nform: {k: '${vault:a:base64}'}", `{}`, "POST https://a.example/ k=dTpw"},
	} {
		r, problems := mustLoad(t, requestOf(c.manifest)).HTTP.Request(decoded(t, c.arguments), map[string]string{"a": "u:p"})
		var got string
		if r != nil {
			got = r.Method + " " + r.URL.String() + " " + string(r.Body)
		} else {
			got = problems[0].Pointer
		}
		if got != c.want {
			t.Errorf("%s with %.80s\n got: %.80s\nwant: %s", c.manifest, c.arguments, got, c.want)
		}
	}
}

func TestManifestCannotPutAnArgumentOrACredentialAnywhereElse(t *testing.T) {
	const post = "method: POST\nurl: https://a.example/\n"
	for lines, want := range map[string]string{
		"method: GET\nurl: ${arg:id}":                                                           "the scheme, host and port are written out",
		"method: GET\nurl: https://${arg:id}.a.example/":                                        "the scheme, host and port are written out",
		"method: GET\nurl: https://a.example${arg:id}":                                          "the scheme, host and port are written out",
		"method: GET\nurl: https://a.example/?q=${arg:id}":                                      "put parameters under `query`",
		"method: GET\nurl: https://a.example/${vault:a}":                                        "a credential goes only into",
		"method: GET\nurl: https://a.example/${arg:text}":                                       `"text" is needed for each request`,
		"method: GET\nurl: https://a.example/{id}":                                              "an argument is written ${arg:NAME}",
		"method: GET\nurl: https://a.example/%${arg:id}":                                        "must be escaped",
		"method: GET\nurl: https://a.example/a/../b":                                            "has a . or .. segment",
		"method: GET\nurl: https://me:password@a.example/":                                      "has a login",
		"method: GET\nurl: https://192.0.2.1/":                                                  "has an IP address",
		"method: GET\nurl: https://*.a.example/":                                                "has no host name",
		"method: GET\nurl: ftp://a.example/":                                                    "expected a URL",
		"method: GET\nurl: http://a.example/\nheaders: {A: '${vault:a}'}":                       "only over TLS",
		"method: GET\nurl: https://a.example/\njson: {}":                                        "a GET has no body",
		"method: TRACE\nurl: https://a.example/":                                                "expected one of GET",
		post + "query: {key: '${vault:a}'}":                                                     "a credential goes only into",
		post + "headers: {'${arg:id}': a}":                                                      "a name is written out",
		post + "json: {'${arg:id}': a}":                                                         "a name is written out",
		post + "json: {a: '${vault:a}${arg:id}'}":                                               "both a credential and an argument",
		post + "json: {a: '${vault:${arg:id}}'}":                                                "is neither ${arg:NAME} nor ${vault:NAME}",
		post + "json: {a: '${arg:txet}'}":                                                       `the nearest is "text"`,
		post + "json: {a: 'is ${arg:tags}'}":                                                    "a list is joined",
		post + "json: {a: ${arg:id}}":                                                           "put a value with ${…} in quotes",
		post + "json: {a: '${arg:id:with-slashes}'}":                                            "only an argument in `url`",
		post + "json: {a: 'b', c: ${arg:id}}":                                                   "put a value with ${…} in quotes",
		"url: https://a.example/${arg:id}/${arg:id}\nquery:\n  a[b]: ${arg:id}\nmethod: GET: a": "not valid YAML",
		post + "json: {}\nform: {}":                                                             "a request has one body",
		post + "headers: {Host: b.example}":                                                     "is not a header that a pack can set",
		post + "headers: {Transfer_Encoding: chunked}":                                          "is not a header that a pack can set",
		post + "headers: {X-Forwarded-Host: b.example}":                                         "is not a header that a pack can set",
		post + "headers: {X-HTTP-Method-Override: '${arg:id}'}":                                 "its value is written out",
		post + "headers: {Cookie: 'a=${arg:id}'}":                                               "its value is written out",
		post + "headers: {Authorization: '${vault:a}', authorization: b}":                       "is already set",
		post + `headers: {A: "a\r\nB: b"}`:                                                      "printable ASCII",
		post + "json: '" + strings.Repeat("${arg:id}", 9) + "'":                                 "is used more than 8 times",
		post + "any_host: true":                                                                 `unknown key "any_host"`,
		post + "reply: {pick: {id: /id}}":                                                       "expected a pointer such as /body/id",
		post + "reply: {pick: {$each: /body}}":                                                  "an output is an object",
		post + "reply: {statuses: [ok]}":                                                        "a status, such as 201",
	} {
		refuses(t, requestOf(lines), want)
	}
	refuses(t, manifestOf(everyPlace+"trust: code"), "an `http` pack has no sandbox")
	if got := mustLoad(t, manifestOf(everyPlace)); !slices.Equal(got.Secrets(), []string{"tickets"}) || got.Hints != (Hints{Destructive: true, Idempotent: true}) {
		t.Error(got.Secrets(), got.Hints)
	}
}

func TestReplyBecomesTheOutput(t *testing.T) {
	rules := mustLoad(t, requestOf(`method: GET
url: https://a.example/
reply:
  statuses: [2xx, 404]
  expect: {/body/ok: true}
  message: [/body/error, /body/detail]
  codes: {gone: not_found}
  pick:
    etag: /headers/ETag
    first: {id: /body/items/0/id, missing: /body/items/9/id}
    items: {$each: /body/items, id: /id, tags: /tags/*/name, odd: /a~1b}`)).HTTP.Reply
	reply := decoded(t, `{"headers": {"etag": "e"}, "body": {"ok": true, "items": [{"id": 1, "tags": [{"name": "a"}, {}], "a/b": null}, {"id": 2, "tags": null}]}}`)
	const want = `{"etag":"e","first":{"id":1},"items":[{"id":1,"odd":null,"tags":["a"]},{"id":2}]}`
	output, _ := rules.Output(reply)
	if got, _ := json.Marshal(output); string(got) != want || !rules.Confirms(reply) || !rules.Accepts(404) || !rules.Accepts(204) || rules.Accepts(400) {
		t.Errorf("got %s", got)
	}
	for body, want := range map[string]string{
		`{"ok": false, "error": "gone", "detail": [1]}`: "gone: [1] not_found", `{"ok": "true"}`: `{"ok":"true"} `, `"<html>"`: "<html> ",
	} {
		reply := decoded(t, `{"body": `+body+`}`)
		if message, code := rules.Failure(reply); rules.Confirms(reply) || message+" "+code != want {
			t.Errorf("%s: %q, %q", body, message, code)
		}
	}
}

func TestManifestCannotMultiplyAReply(t *testing.T) {
	rules := mustLoad(t, requestOf("method: GET\nurl: https://a.example/\nreply: {pick: {a: /body, b: /body, c: /body, d: /body, e: /body}}")).HTTP.Reply
	for size, want := range map[int]bool{1 << 20: true, 4 << 20: false} {
		if _, fits := rules.Output(map[string]any{"body": strings.Repeat("a", size)}); fits != want {
			t.Errorf("five times %d bytes: %v", size, fits)
		}
	}
}
