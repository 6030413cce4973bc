package secrets

import (
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func (a admin) rest(verb, path, body string) string {
	a.t.Helper()
	request, err := http.NewRequestWithContext(a.t.Context(), verb, a.stack.URL+path, strings.NewReader(body))
	must(a.t, err)
	request.Header.Set("Authorization", "Bearer "+a.Key)
	request.Header.Set("Content-Type", "application/json")
	reply, err := http.DefaultClient.Do(request)
	must(a.t, err)
	defer reply.Body.Close()
	text, err := io.ReadAll(reply.Body)
	must(a.t, err)
	return reply.Status + " " + string(text)
}

func TestAValueGoesInAndNeverComesOut(t *testing.T) {
	a, value := newAdmin(t, stack.Shared(t)), newValue()
	events, err := a.Events.WatchEvents(t.Context(), &v1.WatchEventsRequest{})
	must(t, err)
	defer events.Close()
	events.Receive()

	var seen strings.Builder
	for _, call := range [][4]string{
		{"PUT", "/v1/secrets/a.b", `{"value": "` + value + `", "hosts": ["API.example"], "scope": "s"}`, `"Authorization: Bearer {}"`},
		{"GET", "/v1/secrets/a.b", "", `"write"`},
		{"GET", "/v1/secrets", "", `"api.example"`},
		{"PUT", "/v1/secrets/a.b", `{"value": ` + value + `}`, "400"},
		{"PUT", "/v1/secrets/a.b", `{"value": "` + value + "\n" + `"}`, "400"},
		{"PUT", "/v1/secrets/a.b", `{"hosts": "` + value + `"}`, "hosts: "},
		{"POST", "/glovebox.v1.SecretService/PutSecret", `{"value": ` + value + `}`, "400"},
		{"DELETE", "/v1/secrets/a.b", "", "200"},
		{"GET", "/v1/secrets/a.b", "", "404"},
	} {
		reply := a.rest(call[0], call[1], call[2])
		contains(t, reply, call[3])
		seen.WriteString(reply)
	}
	for _, want := range []string{"secret.stored", "secret.deleted"} {
		for events.Receive() && !strings.HasPrefix(events.Msg().Type, "secret.") {
		}
		must(t, events.Err())
		if event := events.Msg(); event.Type != want || event.Details["secret"] != "a.b" || event.KeyId == "" {
			t.Errorf("got %v, want %s", event, want)
		}
		seen.WriteString(events.Msg().String())
	}
	lacks(t, "a reply or an event", seen.String(), value[6:])
	lacks(t, "the log", a.stack.Log(), value[6:])
	if !onDisk(t, a.stack, "api.example") || onDisk(t, a.stack, value) {
		t.Error("the data folder should hold the host in the clear, and not the value")
	}
}

func TestOnlyATenantsOwnAdminsReachItsSecrets(t *testing.T) {
	a := newAdmin(t, stack.Shared(t))
	a.ok(newValue(), put)
	stranger := newAdmin(t, a.stack)
	for _, line := range []string{"secret get tickets", "secret delete tickets"} {
		contains(t, stranger.try("", line).Stderr, "not_found")
		contains(t, a.stack.CLI(t, strings.Fields(line)...).Stderr, "not_found")
	}
	lacks(t, "a stranger's list", stranger.ok("", "secret list"), "tickets")
	stranger.ok(newValue(), put+"--risk pii")
	contains(t, a.ok("", "secret get tickets"), "write")

	for _, role := range []string{"runner", "agent", "approver", "auditor"} {
		key, err := a.CreateKey(t.Context(), &v1.CreateKeyRequest{Role: role})
		must(t, err)
		other := admin{&stack.Tenant{Key: key.GetKey()}, t, a.stack}
		for _, call := range [][3]string{{"PUT", "/tickets", "{}"}, {"GET", "/tickets"}, {"DELETE", "/tickets"}, {"GET"}} {
			contains(t, other.rest(call[0], "/v1/secrets"+call[1], call[2]), "permission_denied")
		}
	}
}

func TestABadSecretIsRefusedByField(t *testing.T) {
	type request = v1.PutSecretRequest
	a, value := newAdmin(t, stack.Shared(t)), newValue()
	oauth := func(url string) *v1.OauthClient { return &v1.OauthClient{TokenUrl: url, ClientId: "agent"} }
	aws := &v1.AwsKey{Region: "eu-west-1", Service: "s3", AccessKeyId: "AKIDEXAMPLE"}
	for field, changes := range map[string][]*request{
		"name":  {{Name: "../up"}, {Name: "a/b"}, {Name: strings.Repeat("a", 65)}},
		"scope": {{Scope: "a b"}, {Scope: "a\x00"}},
		"risk":  {{Risk: "none"}},
		"layer": {{Layer: "tools"}},
		"hosts": {{Hosts: []string{"https://api.example/v1"}}, {Hosts: []string{"*"}}, {Hosts: []string{""}}, {Hosts: []string{"a\x00"}}},
		"value": {
			{Value: "1234567"}, {Value: value + "\r\nX-Other: 1"}, {Value: value + "\x00"}, {Value: value + " "}, {Value: "\ufeff" + value},
			{Value: value + strings.Repeat("a", 16<<10)}, {Vault: &v1.VaultLease{Path: "a/b", Field: "token"}},
		},
		"header": {
			{Header: "Authorization: Bearer " + value}, {Header: "{}"}, {Header: "A B: {}"}, {Header: "A: {}{}"}, {Header: "A: {}\r\nB: c"},
			{Header: "host: {}"}, {Header: "Content-Length: {}"}, {Header: "TE: {}"}, {Header: "Proxy-Authorization: {}"}, {Header: "A: {}", Aws: aws},
		},
		"swap_in":           {{SwapIn: []string{"path:id"}}, {SwapIn: []string{"query:"}}, {SwapIn: []string{"query:key"}, Aws: aws}},
		"oauth":             {{Oauth: oauth("https://login.example"), Aws: aws}},
		"oauth.token_url":   {{Oauth: oauth("http://login.example")}, {Oauth: oauth("login.example")}, {Oauth: oauth("https://me:" + value + "@login.example")}},
		"vault.path":        {{Vault: &v1.VaultLease{Path: "a/../b"}}, {Vault: &v1.VaultLease{Path: "a/%2e%2e/b"}}, {Vault: &v1.VaultLease{Path: "a/b?c"}}},
		"aws.access_key_id": {{Aws: &v1.AwsKey{Region: "eu-west-1", Service: "s3"}}},
	} {
		for _, change := range changes {
			bad := &request{Name: "tickets", Value: value, Hosts: []string{"api.example"}, Scope: "s"}
			proto.Merge(bad, change)
			_, err := a.Secrets.PutSecret(t.Context(), bad)
			stack.Refused(t, err, connect.CodeInvalidArgument, field+": ")
			lacks(t, "an error", fmt.Sprint(err), value)
		}
	}
	if stored := stack.All(t, a.ListSecrets(t.Context())); len(stored) > 0 {
		t.Errorf("stored: %v", stored)
	}
}
