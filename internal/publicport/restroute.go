package publicport

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/glovebox-dev/glovebox/internal/fault"
)

func methodsOf(protoPackage protoreflect.FullName) (all []protoreflect.MethodDescriptor) {
	protoregistry.GlobalFiles.RangeFilesByPackage(protoPackage, func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			methods := file.Services().Get(i).Methods()
			for j := range methods.Len() {
				all = append(all, methods.Get(j))
			}
		}
		return true
	})
	return all
}

// restRoute is an RPC's REST form.
type restRoute struct {
	// pattern is the route as a ServeMux takes it.
	pattern, procedure string
	request            protoreflect.MessageDescriptor
	hasBody            bool
}

func restRoutes(methods []protoreflect.MethodDescriptor) (routes []restRoute) {
	for _, method := range methods {
		rule, _ := proto.GetExtension(method.Options(), annotations.E_Http).(*annotations.HttpRule)
		for verb, path := range map[string]string{
			http.MethodGet: rule.GetGet(), http.MethodPost: rule.GetPost(), http.MethodPut: rule.GetPut(),
			http.MethodPatch: rule.GetPatch(), http.MethodDelete: rule.GetDelete(),
		} {
			if path != "" {
				routes = append(routes, restRoute{
					pattern: verb + " " + path, procedure: fmt.Sprintf("/%s/%s", method.Parent().FullName(), method.Name()),
					request: method.Input(), hasBody: rule.GetBody() != "",
				})
			}
		}
	}
	return routes
}

func (route restRoute) inPath(field protoreflect.FieldDescriptor) bool {
	return strings.Contains(route.pattern, "{"+string(field.Name())+"}")
}

// check refuses a request that gives a field in the wrong place, twice or
// malformed. Left to itself, Vanguard lets a parameter replace the id in the
// path, and of two values takes the last.
func (route restRoute) check(r *http.Request) error {
	query, err := PlainQuery(r)
	if err != nil {
		return err
	}
	if !route.hasBody && r.ContentLength > 0 {
		return fault.Invalid("body", "this route takes none; pass fields as query parameters")
	}
	fields := route.request.Fields()
	for i := range fields.Len() {
		if name := string(fields.Get(i).Name()); !utf8.ValidString(r.PathValue(name)) {
			return fault.Invalid(name, "must be UTF-8")
		}
	}
	for _, name := range slices.Sorted(maps.Keys(query)) {
		if problem := route.parameterProblem(name, query); problem != "" {
			return fault.Invalid(fmt.Sprintf("%.64s", strings.ToValidUTF8(name, "\uFFFD")), "%s", problem)
		}
	}
	return nil
}

func (route restRoute) parameterProblem(name string, query map[string][]string) string {
	field, value := fieldNamed(route.request, name), query[name][0]
	switch {
	case route.hasBody:
		return "this route takes no query parameters; pass fields in the JSON body"
	case field == nil:
		return "unknown parameter; /openapi.yaml lists those of this route"
	case route.inPath(field):
		return "the path gives it, so no parameter may"
	case len(query[name]) > 1 && !field.IsList(), field.JSONName() != field.TextName() && query[field.JSONName()] != nil && query[field.TextName()] != nil:
		return "must be given once"
	case !utf8.ValidString(value):
		return "must be UTF-8"
	}
	var typed any = value
	if field.Kind() == protoreflect.BoolKind && (value == "true" || value == "false") {
		typed = value == "true"
	}
	if field.IsList() {
		typed = []any{typed}
	}
	object, _ := json.Marshal(map[string]any{name: typed}) // Text and booleans always encode.
	_, problem := blame(object, dynamicpb.NewMessage(route.request))
	return problem
}
