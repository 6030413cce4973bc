package handler

import (
	"testing"

	"google.golang.org/protobuf/encoding/protojson"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
)

func TestArgumentsInJSONKeepTheirText(t *testing.T) {
	const refused = "refused"
	for body, want := range map[string]string{
		`{"arguments": {"n": 9007199254740993, "s": "<\u0041>"}, "task": "t"}`: `{"n": 9007199254740993, "s": "<\u0041>"}`,
		` { "wait" : "1s" , "\u0061rguments" : {"n":1e400} } `:                 `{"n":1e400}`,
		`{"arguments": {"a": 1, "a": 2}}`:                                      `{"a": 1, "a": 2}`,
		`{"arguments": [1]}`:                                                   `[1]`,
		`{"arguments": null, "argumentsJson": "{\"a\":1}"}`:                    `{"a":1}`,
		`{"argumentsJson": "", "arguments": {"a":1}}`:                          `{"a":1}`,
		`{}`:                                 `{}`,
		`{"arguments": {}, "arguments": {}}`: refused,
		`{"arguments": {}, "arguments_json": "{}"}`: refused,
		`{"arguments": {}} {}`:                      refused,
		`{"arguments": {},}`:                        refused,
		`{"arguments": {} "task": "t"}`:             refused,
		`{"arguments": {}`:                          refused,
		`{"task": "a", "task": "b"}`:                refused,
		"{\"arguments\": {\"a\": \"\xff\"}}":        refused,
		`[]`:                                        refused,
	} {
		request, got := &toolsv1.CallPackRequest{}, refused
		if data, err := exactArguments(request.ProtoReflect().Descriptor(), []byte(body)); err == nil && protojson.Unmarshal(data, request) == nil {
			if text, err := argumentsOf(request); err == nil {
				got = string(text)
			}
		}
		if got != want {
			t.Errorf("%s: got %s, want %s", body, got, want)
		}
	}
}
