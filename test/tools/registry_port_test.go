package tools

import (
	"bufio"
	"cmp"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/reflect/protoreflect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1/toolsv1connect"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// send makes a plain HTTP request, and returns its status and its body as one text.
func (r registrar) send(method, url, key, body string) string {
	r.t.Helper()
	request, err := http.NewRequestWithContext(r.t.Context(), method, url, strings.NewReader(body))
	stack.Check(r.t, err)
	request.Header.Set("Content-Type", "application/json")
	if key != "" {
		request.Header.Set("Authorization", "Bearer "+key)
	}
	reply, err := http.DefaultClient.Do(request)
	stack.Check(r.t, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	stack.Check(r.t, err)
	return fmt.Sprintf("%d %s", reply.StatusCode, text)
}

func TestEachProcedureOfTheToolLayerAdmitsOnlyItsRoles(t *testing.T) {
	r := newRegistrar(t)
	bounded, err := r.CreateKey(t.Context(), &v1.CreateKeyRequest{Role: "admin", Ceiling: new("{}")})
	stack.Check(t, err)
	keys := map[string]string{"admin": r.Key, "bounded": bounded.GetKey()}
	for _, role := range []string{"runner", "agent", "approver", "auditor"} {
		keys[role] = r.NewKey(t, role).GetKey()
	}
	const everyone = "admin bounded runner agent approver auditor"
	admitted := map[protoreflect.Name]string{"ListPacks": everyone, "GetPack": everyone, "CallPack": "admin bounded runner agent", "ForgetTenant": "none"}
	for _, file := range []protoreflect.FileDescriptor{toolsv1.File_glovebox_tools_v1_pack_proto, toolsv1.File_glovebox_tools_v1_connector_proto} {
		service := file.Services().Get(0)
		for i := range service.Methods().Len() {
			method, body := service.Methods().Get(i), "{}"
			if method.Input().Fields().ByName("name") != nil {
				body = `{"name": "none"}`
			}
			url := fmt.Sprintf("%s/%s/%s", r.stack.ToolsURL, service.FullName(), method.Name())
			stack.Contains(t, r.send(http.MethodPost, url, "", body), "401 ")
			for role, key := range keys {
				want := slices.Contains(strings.Fields(cmp.Or(admitted[method.Name()], "admin")), role)
				if got := r.send(http.MethodPost, url, key, body); strings.HasPrefix(got, "403 ") == want {
					t.Errorf("%s by %s: %s", method.Name(), role, got)
				}
			}
		}
	}
	for role, key := range keys {
		for _, path := range []string{"/v1/packs?all=true", "/v1/packs/python.run?newest=true"} {
			want := role == "admin" || role == "approver" || role == "auditor"
			if got := r.send(http.MethodGet, r.stack.ToolsURL+path, key, ""); strings.HasPrefix(got, "200 ") != want {
				t.Errorf("%s by %s: %.200s", path, role, got)
			}
		}
	}
}

func TestRESTKeepsTheIntegersOfArgumentsExact(t *testing.T) {
	r := newRegistrar(t)
	stack.AddPack(t, r.Tools, strings.Replace(mirrorManifest("mirror.back", ""), "pack/reply", "arguments.json", 1))
	stack.ApprovePack(t, r.Tools, "mirror.back", nil)
	for _, path := range []string{"/v1/packs/mirror.back/call", toolsv1connect.PackServiceCallPackProcedure} {
		got := r.send(http.MethodPost, r.stack.ToolsURL+path, r.Key, `{"name": "mirror.back", "arguments": {"id": 9007199254740993}}`)
		stack.Contains(t, got, "200 ", `"{\"id\":9007199254740993}"`)
	}
}

func TestTheToolLayersPortRefusesBadRequests(t *testing.T) {
	r := newRegistrar(t)
	const call = "POST /v1/packs/python.run/call"
	for _, c := range []struct{ line, key, body, says string }{
		{"GET /healthz", "", "", "200 ok"},
		{"GET /openapi.yaml", "", "", "/v1/packs/{name}/call"},
		{"GET /v1/packs", "", "", "needs a key"},
		{"GET /v1/packs", " ", "", "needs a key"},
		{"GET /v1/packs", "gbx_unknown", "", "unknown or was revoked"},
		{"GET /v1/packs", "gbx_\u00e9", "", "unknown or was revoked"},
		{"GET /v1/sandboxes", r.Key, "", "no route"},
		{"PATCH /v1/packs", r.Key, "", "405 "},
		{"GET /v1/packs?page_token=%21", r.Key, "", "page_token"},
		{"GET /v1/packs/a%00b", r.Key, "", "404 "},
		{"GET /v1/secrets/a%00b", r.Key, "", "404 "},
		{"POST /v1/packs/a%00b/revoke", r.Key, "", "404 "},
		{call, r.Key, `{"argument": {}}`, "argument: unknown field"},
		{call, r.Key, `{"arguments": {}, "argumentsJson": "{}"}`, "give them once"},
		{call, r.Key, `{"wait": "901s"}`, "wait"},
		{call, r.Key, strings.Repeat(" ", 16<<20+1), "413 "},
	} {
		method, path, _ := strings.Cut(c.line, " ")
		stack.Contains(t, r.send(method, r.stack.ToolsURL+path, c.key, c.body), c.says)
	}
}

func TestTheToolLayerRefusesAKeyBeforeItReadsABody(t *testing.T) {
	r := newRegistrar(t)
	for path, key := range map[string]string{"/v1/packs/a/call": "gbx_unknown", "/mcp": "gbx_unknown", "/v1/packs": r.NewKey(t, "agent").GetKey()} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(r.stack.ToolsURL, "http://"))
		stack.Check(t, err)
		defer conn.Close()
		stack.Check(t, conn.SetDeadline(time.Now().Add(stack.Patience/2)))
		fmt.Fprintf(conn, "POST %s HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nContent-Length: 1000000\r\nExpect: 100-continue\r\n\r\n", path, key)
		if status, err := bufio.NewReader(conn).ReadString('\n'); !strings.HasPrefix(status, "HTTP/1.1 401") && !strings.HasPrefix(status, "HTTP/1.1 403") {
			t.Errorf("%s: %q, %v", path, status, err)
		}
	}
}

func TestTheOpenRequestsOfAKeyAreBounded(t *testing.T) {
	r := newRegistrar(t)
	key := r.NewKey(t, "agent").GetKey()
	var open []net.Conn
	// The last says nothing of its length.
	for _, rest := range []string{"Content-Length: 16777216\r\n\r\n", "Content-Length: 16777216\r\n\r\n", "Transfer-Encoding: chunked\r\n\r\n"} {
		conn, err := net.Dial("tcp", strings.TrimPrefix(r.stack.ToolsURL, "http://"))
		stack.Check(t, err)
		defer conn.Close()
		fmt.Fprintf(conn, "POST /v1/packs/a/call HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer %s\r\nExpect: 100-continue\r\n%s", key, rest)
		status, _ := bufio.NewReader(conn).ReadString('\n')
		stack.Contains(t, status, "100 Continue")
		open = append(open, conn)
	}
	fmt.Fprintf(open[2], "20000\r\n%s\r\n", strings.Repeat(" ", 0x20000))
	status, _ := bufio.NewReader(open[2]).ReadString('\n')
	stack.Contains(t, status, "429")
	r.lists(r.stack.ToolsFor(t, key))
}

func TestPacksAreListedInPagesOverGRPC(t *testing.T) {
	r := newRegistrar(t)
	transport := &http.Transport{Protocols: new(http.Protocols)}
	transport.Protocols.SetUnencryptedHTTP2(true)
	defer transport.CloseIdleConnections()
	client := toolsv1connect.NewPackServiceClient(&http.Client{Transport: transport}, r.stack.ToolsURL, connect.WithGRPC())
	var paged []*glovebox.Pack
	for request := (&toolsv1.ListPacksRequest{All: true, PageSize: 7}); paged == nil || request.PageToken != ""; {
		ctx, call := connect.NewClientContext(t.Context())
		call.RequestHeader().Set("Authorization", "Bearer "+r.Key)
		page, err := client.ListPacks(ctx, request)
		stack.Check(t, err)
		paged, request.PageToken = append(paged, page.Items...), page.NextPageToken
	}
	whole := stack.All(t, r.Tools.ListPacks(t.Context(), glovebox.PackFilter{All: true}))
	if len(whole) <= 7 || !slices.EqualFunc(paged, whole, func(a, b *glovebox.Pack) bool { return a.Digest == b.Digest }) {
		t.Errorf("the pages have %d packs, and the whole list %d", len(paged), len(whole))
	}
}

func TestARevokedOrStoppedKeyChangesNothingInTheToolLayer(t *testing.T) {
	r := newRegistrar(t)
	stoppedID, stopped := r.key("admin")
	revokedID, revoked := r.key("admin")
	r.lists(stopped)
	r.lists(revoked)
	_, err := r.Keys.StopKey(t.Context(), &v1.StopKeyRequest{Id: stoppedID})
	stack.Check(t, err)
	_, err = r.Keys.RevokeKey(t.Context(), &v1.RevokeKeyRequest{Id: revokedID})
	stack.Check(t, err)
	for client, code := range map[*glovebox.Tools]connect.Code{stopped: connect.CodeFailedPrecondition, revoked: connect.CodeUnauthenticated} {
		_, err = client.Packs.ApprovePack(t.Context(), &toolsv1.ApprovePackRequest{Name: "python.run"})
		stack.Refused(t, err, code)
		_, err = client.Connectors.PutCredential(t.Context(), connectorPut("tickets"))
		stack.Refused(t, err, code)
	}
	r.lists(r.Tools)
	if stored := stack.All(t, r.Tools.ListCredentials(t.Context())); stored != nil {
		t.Errorf("it has %v", stored)
	}
	stack.Eventually(t, func() error {
		if _, err := revoked.Packs.ListPacks(t.Context(), &toolsv1.ListPacksRequest{}); connect.CodeOf(err) != connect.CodeUnauthenticated {
			return fmt.Errorf("the revoked key's list: %w", err)
		}
		return nil
	})
}
