package handler

import (
	"bytes"
	"encoding/json"
	"errors"
	"slices"
	"unicode/utf8"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
)

var errTwoArguments = errors.New("arguments: give them once, as arguments or as arguments_json")

// exactArguments turns the `arguments` of a call in JSON into `arguments_json`, since decoding
// them as a message would round each number to a double. What is malformed is left to the decoder.
func exactArguments(request protoreflect.MessageDescriptor, data []byte) ([]byte, error) {
	if request.Name() != "CallPackRequest" || !utf8.Valid(data) {
		return data, nil
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	if opening, _ := decoder.Token(); opening != json.Delim('{') {
		return data, nil
	}
	var members [][]byte
	for given := false; decoder.More(); {
		name, err := decoder.Token()
		var value json.RawMessage
		if err != nil || decoder.Decode(&value) != nil {
			return data, nil
		}
		if slices.Contains([]json.Token{"arguments", "argumentsJson", "arguments_json"}, name) {
			if string(value) == "null" || name != "arguments" && string(value) == `""` {
				continue
			}
			if given {
				return nil, errTwoArguments
			}
			if given = true; name == "arguments" {
				name, value = "argumentsJson", quoted(string(value))
			}
		}
		members = append(members, slices.Concat(quoted(name), []byte(":"), value))
	}
	return slices.Concat([]byte("{"), bytes.Join(members, []byte(",")), data[decoder.InputOffset():]), nil
}

func quoted(text any) []byte {
	var encoded bytes.Buffer
	encoder := json.NewEncoder(&encoded)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // Text always encodes.
	return encoded.Bytes()
}

// argumentsOf returns a call's arguments as JSON text.
func argumentsOf(req *toolsv1.CallPackRequest) (json.RawMessage, error) {
	switch {
	case req.ArgumentsJson != "" && req.Arguments != nil:
		return nil, fault.Invalid("arguments", "give them once, as arguments or as arguments_json")
	case req.ArgumentsJson != "":
		return json.RawMessage(req.ArgumentsJson), nil
	}
	text, err := protojson.Marshal(req.Arguments)
	if err != nil {
		return nil, fault.Invalid("arguments", "they hold a value that JSON does not have, such as NaN")
	}
	return text, nil
}
