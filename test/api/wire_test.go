package api

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/genproto/googleapis/api/annotations"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/dynamicpb"

	"github.com/glovebox-dev/glovebox/test/stack"
)

type method = protoreflect.MethodDescriptor

// methods returns every public RPC, so that a test which walks them covers those added later.
func methods() (all []method) {
	protoregistry.GlobalFiles.RangeFilesByPackage("glovebox.v1", func(file protoreflect.FileDescriptor) bool {
		for i := range file.Services().Len() {
			of := file.Services().Get(i).Methods()
			for j := range of.Len() {
				all = append(all, of.Get(j))
			}
		}
		return true
	})
	slices.SortFunc(all, func(a, b method) int { return cmp.Compare(a.FullName(), b.FullName()) })
	return all
}

func methodNamed(name string) method {
	all := methods()
	return all[slices.IndexFunc(all, func(m method) bool { return string(m.Name()) == name })]
}

// protocols are those that serve an RPC.
func protocols(m method) []string {
	if verb, _ := route(m); verb != "" {
		return []string{"connect", "grpc", "rest"}
	}
	return []string{"connect", "grpc"}
}

func route(m method) (verb, path string) {
	rule, _ := proto.GetExtension(m.Options(), annotations.E_Http).(*annotations.HttpRule)
	for verb, path := range map[string]string{
		http.MethodGet: rule.GetGet(), http.MethodPost: rule.GetPost(), http.MethodPut: rule.GetPut(),
		http.MethodPatch: rule.GetPatch(), http.MethodDelete: rule.GetDelete(),
	} {
		if path != "" {
			return verb, path
		}
	}
	return "", ""
}

// fields is a request as JSON with the proto's field names. A dotted name is a field of a nested message.
type fields map[string]any

func (f fields) with(name string, value any) fields {
	changed := fields{}
	maps.Copy(changed, f)
	changed[name] = value
	return changed
}

func (f fields) json() []byte {
	root := map[string]any{}
	for path, value := range f {
		object, names := root, strings.Split(path, ".")
		for _, name := range names[:len(names)-1] {
			if object[name] == nil {
				object[name] = map[string]any{}
			}
			object = object[name].(map[string]any)
		}
		object[names[len(names)-1]] = value
	}
	text, _ := json.Marshal(root)
	return text
}

var (
	http1 = &http.Client{Transport: &http.Transport{}}
	http2 = &http.Client{Transport: &http.Transport{Protocols: func() *http.Protocols {
		var only http.Protocols
		only.SetUnencryptedHTTP2(true)
		return &only
	}()}}
)

// sendAs adds headers to each request.
type sendAs struct {
	client *http.Client
	header http.Header
}

func (s sendAs) Do(request *http.Request) (*http.Response, error) {
	maps.Copy(request.Header, s.header)
	return s.client.Do(request)
}

// sender takes further headers as names and values in turn.
func (c caller) sender(client *http.Client, headers ...string) sendAs {
	header := http.Header{}
	if c.secret != "" {
		header.Set("Authorization", "Bearer "+c.secret)
	}
	for pair := range slices.Chunk(headers, 2) {
		header.Set(pair[0], pair[1])
	}
	return sendAs{client, header}
}

// call sends one request to any RPC, and returns its reply or the first message of its stream.
func (c caller) call(t testing.TB, protocol string, m method, request fields, headers ...string) (*dynamicpb.Message, error) {
	t.Helper()
	if protocol == "rest" {
		return c.callREST(t, m, request, headers)
	}
	ctx, cancel := context.WithTimeout(t.Context(), stack.Patience)
	defer cancel()
	message := dynamicpb.NewMessage(m.Input())
	if err := protojson.Unmarshal(request.json(), message); err != nil {
		t.Errorf("the test's request is no %s: %v", m.Input().Name(), err)
		return nil, err
	}
	transport, options := http1, []connect.ClientOption{connect.WithSchema(m), connect.WithResponseInitializer(func(_ connect.Spec, reply any) error {
		*reply.(*dynamicpb.Message) = *dynamicpb.NewMessage(m.Output())
		return nil
	})}
	bidirectional := m.IsStreamingClient() && m.IsStreamingServer()
	if bidirectional {
		transport = http2
	}
	if protocol == "grpc" {
		transport, options = http2, append(options, connect.WithGRPC())
	}
	client := connect.NewClient[dynamicpb.Message, dynamicpb.Message](c.sender(transport, headers...),
		fmt.Sprintf("%s/%s/%s", c.stack.URL, m.Parent().FullName(), m.Name()), options...)
	var reply *connect.Response[dynamicpb.Message]
	var err error
	switch {
	case bidirectional:
		stream := client.CallBidiStream(ctx)
		defer func() { cancel(); _ = stream.CloseRequest(); _ = stream.CloseResponse() }()
		_ = stream.Send(message) // If it fails, the reply says why.
		return stream.Receive()
	case m.IsStreamingServer():
		stream, err := client.CallServerStream(ctx, connect.NewRequest(message))
		if err != nil {
			return nil, err
		}
		defer func() { cancel(); _ = stream.Close() }()
		if !stream.Receive() {
			return nil, cmp.Or(stream.Err(), io.ErrUnexpectedEOF)
		}
		first := stream.Msg()
		// Only the sandbox knows its kernels, so this one can be refused after it has started.
		for m.Name() == "StreamCell" && stream.Receive() {
		}
		return first, stream.Err()
	case m.IsStreamingClient():
		stream := client.CallClientStream(ctx)
		_ = stream.Send(message) // If it fails, the reply says why.
		reply, err = stream.CloseAndReceive()
	default:
		reply, err = client.CallUnary(ctx, connect.NewRequest(message))
	}
	if err != nil {
		return nil, err
	}
	return reply.Msg, nil
}

func (c caller) callREST(t testing.TB, m method, request fields, headers []string) (*dynamicpb.Message, error) {
	t.Helper()
	verb, path := route(m)
	rest, query := fields{}, url.Values{}
	for name, value := range request {
		if variable := "{" + name + "}"; strings.Contains(path, variable) {
			path = strings.Replace(path, variable, url.PathEscape(fmt.Sprint(value)), 1)
		} else {
			rest[name] = value
			query.Set(name, fmt.Sprint(value))
		}
	}
	body := string(rest.json())
	if verb == http.MethodGet || verb == http.MethodDelete {
		path, body = path+"?"+query.Encode(), ""
	}
	got := c.http(t, verb, path, body, headers...)
	if err := got.err(); err != nil {
		return nil, err
	}
	reply := dynamicpb.NewMessage(m.Output())
	return reply, protojson.Unmarshal([]byte(got.body), reply)
}

// answer is a whole HTTP response.
type answer struct {
	status int
	header http.Header
	body   string
}

// err reads an error in the shape that the API promises. Any other shape has the code `unknown`.
func (a answer) err() error {
	if a.status == http.StatusOK {
		return nil
	}
	var failure struct {
		Code    connect.Code
		Message string
	}
	if json.Unmarshal([]byte(a.body), &failure) != nil || a.header.Get("Content-Type") != "application/json" {
		return fmt.Errorf("status %d with the body %.200q", a.status, a.body)
	}
	err := connect.NewError(failure.Code, errors.New(failure.Message))
	maps.Copy(err.Meta(), a.header)
	return err
}

// object reads a reply that must be a success.
func (a answer) object(t testing.TB) (object map[string]any) {
	t.Helper()
	if err := cmp.Or(a.err(), json.Unmarshal([]byte(a.body), &object)); err != nil {
		t.Fatal(err)
	}
	return object
}

// http makes a plain request. It may be called from any goroutine.
func (c caller) http(t testing.TB, verb, path, body string, headers ...string) answer {
	t.Helper()
	request, err := http.NewRequestWithContext(patient(t), verb, c.stack.URL+path, strings.NewReader(body))
	if err != nil {
		t.Error(err)
		return answer{}
	}
	response, err := c.sender(http1, headers...).Do(request)
	if err != nil {
		t.Error(err)
		return answer{}
	}
	defer response.Body.Close()
	text, err := io.ReadAll(response.Body)
	if err != nil {
		t.Error(err)
	}
	return answer{response.StatusCode, response.Header, string(text)}
}

// text returns a string field of a reply.
func text(message protoreflect.Message, name protoreflect.Name) string {
	return message.Get(message.Descriptor().Fields().ByName(name)).String()
}
