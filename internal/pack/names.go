package pack

import (
	"errors"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
)

// names is `propertyNames`. The validator's own keeps an error's location in memory that it goes on writing to.
type names struct{ schema *jsonschema.Schema }

func takeOverNames(s *jsonschema.Schema) {
	if s.PropertyNames != nil {
		s.Extensions, s.PropertyNames = []jsonschema.SchemaExt{names{s.PropertyNames}}, nil
	}
}

func nameSchema(s *jsonschema.Schema) *jsonschema.Schema {
	for _, extension := range s.Extensions {
		if n, ok := extension.(names); ok {
			return n.schema
		}
	}
	return s.PropertyNames
}

// Validate implements [jsonschema.SchemaExt].
func (n names) Validate(ctx *jsonschema.ValidatorContext, v any) {
	object, _ := v.(map[string]any)
	for name := range object {
		if miss, ok := errors.AsType[*jsonschema.ValidationError](n.schema.Validate(name)); ok {
			ctx.AddErrors(miss.Causes, &kind.PropertyNames{Property: name})
		}
	}
}
