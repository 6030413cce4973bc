package pack

import "encoding/json"

// Schema is a compiled JSON Schema.
type Schema struct {
	// JSON is the schema with nothing left to fetch.
	JSON json.RawMessage
}

// Problem is one way in which a value misses a schema.
type Problem struct{ Pointer, Expected string }
