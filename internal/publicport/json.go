package publicport

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/types/descriptorpb"
)

// jsonCodec refuses unknown fields, names the field of a malformed value, and
// writes fields that have their zero value.
type jsonCodec struct {
	name string
	// rewrite is [Config.RewriteJSON].
	rewrite func(protoreflect.MessageDescriptor, []byte) ([]byte, error)
}

// MarshalJSON writes a message as a reply has it.
func MarshalJSON(message proto.Message) ([]byte, error) { return jsonCodec{}.Marshal(message) }

func (c jsonCodec) Name() string { return c.name }

func (c jsonCodec) Marshal(value any) ([]byte, error) { return c.MarshalAppend(nil, value) }

func (jsonCodec) MarshalAppend(base []byte, value any) ([]byte, error) {
	message, ok := value.(proto.Message)
	if !ok {
		return nil, fmt.Errorf("%T is not a message", value)
	}
	return protojson.MarshalOptions{EmitUnpopulated: true}.MarshalAppend(base, message)
}

func (c jsonCodec) Unmarshal(data []byte, value any) (err error) {
	message, ok := value.(proto.Message)
	if !ok {
		return fmt.Errorf("%T is not a message", value)
	}
	if len(data) == 0 {
		return nil
	}
	if c.rewrite != nil {
		if data, err = c.rewrite(message.ProtoReflect().Descriptor(), data); err != nil {
			return err
		}
	}
	if err = protojson.Unmarshal(data, message); err == nil {
		return nil
	}
	// Connect adds the code.
	field, problem := blame(data, message.ProtoReflect())
	if holdsSecret(message) {
		// The decoder's errors quote what they stumble over.
		return fmt.Errorf("%s: it is malformed, unknown or of the wrong type; /openapi.yaml lists the fields", cmp.Or(field, "body"))
	}
	if field != "" {
		return fmt.Errorf("%s: %s", field, problem)
	}
	return fmt.Errorf("body: must be one JSON object with each field once: %s", plain(err))
}

func holdsSecret(message proto.Message) bool {
	fields := message.ProtoReflect().Descriptor().Fields()
	for i := range fields.Len() {
		if options, _ := fields.Get(i).Options().(*descriptorpb.FieldOptions); options.GetDebugRedact() {
			return true
		}
	}
	return false
}

// blame finds a field of a JSON object that does not fit a message, by decoding each alone.
func blame(data []byte, message protoreflect.Message) (path, problem string) {
	var object map[string]json.RawMessage
	if json.Unmarshal(data, &object) != nil {
		return "", ""
	}
	for _, name := range slices.Sorted(maps.Keys(object)) {
		field := fieldNamed(message.Descriptor(), name)
		if field == nil {
			return fmt.Sprintf("%.64s", name), "unknown field; /openapi.yaml lists the fields of " + string(message.Descriptor().Name())
		}
		alone := message.New()
		err := protojson.Unmarshal(fmt.Appendf(nil, "{%q:%s}", name, object[name]), alone.Interface())
		if err == nil {
			continue
		}
		if inner := field.Message(); inner != nil && inner.FullName() == "google.protobuf.Duration" {
			return name, `must be a string of seconds, such as "90s" or "0.5s"`
		} else if inner != nil && field.Cardinality() != protoreflect.Repeated {
			if path, problem := blame(object[name], alone.NewField(field).Message()); path != "" {
				return name + "." + path, problem
			}
		} else if inner != nil && field.IsList() {
			var items []json.RawMessage
			_ = json.Unmarshal(object[name], &items) // What is no list is blamed whole.
			for i, item := range items {
				if path, problem := blame(item, alone.NewField(field).List().NewElement().Message()); path != "" {
					return fmt.Sprintf("%s[%d].%s", name, i, path), problem
				}
			}
		}
		return name, fmt.Sprintf("must be %s: %s", expected(field), plain(err))
	}
	return "", ""
}

// fieldNamed takes a field's name in either spelling.
func fieldNamed(message protoreflect.MessageDescriptor, name string) protoreflect.FieldDescriptor {
	if field := message.Fields().ByJSONName(name); field != nil {
		return field
	}
	return message.Fields().ByTextName(name)
}

func expected(field protoreflect.FieldDescriptor) string {
	switch kind := field.Kind(); {
	case field.IsList():
		return "a list of " + kind.String() + " values"
	case field.IsMap():
		return "an object of " + field.MapValue().Kind().String() + " values"
	case kind == protoreflect.MessageKind:
		return "an object"
	case kind == protoreflect.BytesKind:
		return "base64"
	default:
		return "a " + kind.String()
	}
}

var protoPrefix = regexp.MustCompile(`^proto:.(syntax error )?(\(line \d+:\d+\): )?`)

// plain shortens a protojson error, which can quote a whole value, and bytes that no error may carry.
func plain(err error) string {
	return strings.ToValidUTF8(fmt.Sprintf("%.200s", protoPrefix.ReplaceAllString(err.Error(), "")), "\uFFFD")
}
