package api

import (
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"go.yaml.in/yaml/v3"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"

	"github.com/glovebox-dev/glovebox/test/stack"
)

type operation struct {
	ID         string `yaml:"operationId"`
	Parameters []struct {
		Ref string `yaml:"$ref"`
	}
	Responses map[string]any
	// route is its verb and its path.
	route string
}

// readOpenAPI sends no key.
func readOpenAPI(t *testing.T, into any) {
	stack.Check(t, yaml.Unmarshal([]byte(caller{stack: stack.Shared(t)}.http(t, "GET", "/openapi.yaml", "").body), into))
}

// operations returns them by the name of their RPC.
func operations(t *testing.T) map[string]operation {
	var spec struct {
		Security []map[string]any
		Paths    map[string]map[string]operation
	}
	readOpenAPI(t, &spec)
	stack.Equal(t, "security", fmt.Sprint(spec.Security), "[map[key:[]]]")
	all := map[string]operation{}
	for path, verbs := range spec.Paths {
		for verb, op := range verbs {
			_, name, _ := strings.Cut(op.ID, "_")
			op.route = strings.ToUpper(verb) + " " + path
			all[name] = op
		}
	}
	return all
}

func TestOpenAPIListsEveryRoute(t *testing.T) {
	listed := operations(t)
	want := []string{"ReadFile", "WriteFile", "ReadArtifact", "UploadLayer", "ExportAudit", "GetInvoiceCSV"}
	for _, m := range methods() {
		if verb, _ := route(m); verb != "" {
			want = append(want, string(m.Name()))
		}
	}
	slices.Sort(want)
	stack.Equal(t, "operations", fmt.Sprint(slices.Sorted(maps.Keys(listed))), fmt.Sprint(want))

	// A route that is not served is not found, and one that is asks for a key.
	nobody := caller{stack: stack.Shared(t)}
	for name, op := range listed {
		verb, path, _ := strings.Cut(regexp.MustCompile(`\{.*?\}`).ReplaceAllString(op.route, "x"), " ")
		if code := connect.CodeOf(nobody.http(t, verb, path, "").err()); code != connect.CodeUnauthenticated {
			t.Errorf("%s without a key is %v", op.route, code)
		}
		if op.Responses["default"] == nil {
			t.Errorf("%s does not say how it fails", name)
		}
	}
}

func TestOpenAPIAllowsTheNullsOfAReply(t *testing.T) {
	var spec struct {
		Components struct {
			Schemas map[string]struct {
				Properties map[string]struct{ Nullable bool }
			}
		}
	}
	readOpenAPI(t, &spec)
	for name, schema := range spec.Components.Schemas {
		message, err := protoregistry.GlobalTypes.FindMessageByName(protoreflect.FullName("glovebox.v1." + name))
		if err != nil {
			continue // It is nested, or no message.
		}
		for property, described := range schema.Properties {
			field := message.Descriptor().Fields().ByJSONName(property)
			stack.Equal(t, name+"."+property+" may be null", described.Nullable, field.Message() != nil && !field.IsList() && !field.IsMap())
		}
	}
	stack.Equal(t, "Sandbox.endedAt may be null", spec.Components.Schemas["Sandbox"].Properties["endedAt"].Nullable, true)
}

func TestOpenAPINamesTheRoutesThatTakeAnIdempotencyKey(t *testing.T) {
	others := []string{"ForkSandbox", "ImportTemplate", "RunCell", "RestartKernel", "DeleteKernel"}
	for name, op := range operations(t) {
		want := slices.Contains(others, name) || strings.HasPrefix(name, "Create") && name != "CreateConsoleLink" && name != "CreateHostToken"
		stack.Equal(t, name+" takes one", strings.Contains(fmt.Sprint(op.Parameters), "/IdempotencyKey"), want)
	}
}
