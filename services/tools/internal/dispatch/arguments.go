package dispatch

import (
	"bytes"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/glovebox-dev/glovebox/internal/pack"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

const (
	// MaxArgumentBytes bounds a call's arguments as JSON.
	MaxArgumentBytes = 4 << 20
	maxKeyBytes      = 255
	maxTaskLength    = 200
)

const keyProperty = `"` + pack.IdempotencyArgument + `":{"type":"string","minLength":1,"maxLength":255,"description":` +
	`"Leave this out, except to make the same write a second time on purpose. A repeat with the same key, or with none, gets the first result again."}`

// canBeRisky also holds for a request that only a credential or a ceiling could make a risky write.
func canBeRisky(p *pack.Pack) bool {
	return p.Risk != "read" || p.HTTP != nil && !pack.IsSafe(p.HTTP.Method)
}

// InputSchema is a pack's as its callers see it, with the argument that the tool layer adds.
func InputSchema(p *pack.Pack) json.RawMessage {
	var schema map[string]json.RawMessage
	if !canBeRisky(p) || json.Unmarshal(p.Input.JSON, &schema) != nil {
		return p.Input.JSON
	}
	// The text is extended, since a model reads the properties in their author's order.
	own := bytes.TrimSpace(schema["properties"])
	if own = bytes.TrimSpace(bytes.TrimSuffix(bytes.TrimPrefix(own, []byte("{")), []byte("}"))); len(own) > 0 {
		own = append(own, ',')
	}
	schema["properties"] = slices.Concat([]byte("{"), own, []byte(keyProperty+"}"))
	extended, err := encode(schema)
	if err != nil {
		return p.Input.JSON
	}
	return extended
}

func checkTask(task string) error {
	if !utf8.ValidString(task) || utf8.RuneCountInString(task) > maxTaskLength || strings.ContainsRune(task, 0) {
		return call.Errorf(call.InvalidArguments, "the task must be a task's id, or a name of at most %d characters", maxTaskLength)
	}
	return nil
}

// readArguments returns arguments that fit the pack's schema, with its defaults. None at all are an empty object.
func readArguments(p *pack.Pack, text []byte) (arguments map[string]any, idempotencyKey string, err error) {
	if len(text) > MaxArgumentBytes {
		return nil, "", call.Errorf(call.Limit, "the arguments have %d bytes, and the limit is %d MiB", len(text), MaxArgumentBytes>>20)
	}
	var value any
	if len(bytes.TrimSpace(text)) > 0 {
		if value, err = pack.Decode(text); err != nil {
			return nil, "", call.Misfit(call.InvalidArguments, "the arguments cannot be read", []pack.Problem{{Expected: "a JSON object, but " + err.Error()}})
		}
	}
	arguments, isObject := value.(map[string]any)
	subject := "the arguments do not fit the schema of " + p.Name
	if value == nil {
		arguments = map[string]any{}
	} else if !isObject {
		return nil, "", call.Misfit(call.InvalidArguments, subject, []pack.Problem{{Expected: "an object"}})
	}
	var problems []pack.Problem
	if given, has := arguments[pack.IdempotencyArgument]; has && canBeRisky(p) {
		delete(arguments, pack.IdempotencyArgument)
		if idempotencyKey, _ = given.(string); idempotencyKey == "" || len(idempotencyKey) > maxKeyBytes {
			problems = []pack.Problem{{Pointer: "/" + pack.IdempotencyArgument, Expected: fmt.Sprintf("a string of 1 to %d bytes", maxKeyBytes)}}
		}
	}
	p.Input.Fill(arguments)
	if problems = append(p.Input.Validate(arguments), problems...); len(problems) > 0 {
		return nil, "", call.Misfit(call.InvalidArguments, subject, problems)
	}
	return arguments, idempotencyKey, nil
}

// encode writes the normal form: keys in order, no space, and no more escapes than JSON needs.
func encode(value any) ([]byte, error) {
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	err := encoder.Encode(value)
	return bytes.TrimSuffix(text.Bytes(), []byte("\n")), err
}
