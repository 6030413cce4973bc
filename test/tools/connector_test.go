package tools

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/test/selfsigned"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const serviceSecret = "svc-fedcba9876543210fedcba9876543210"

// serviceHosts all lead to a test's own server. No pack here is approved for another, so nothing else is dialed.
var serviceHosts = []string{"api.tickets.example", "files.tickets.example", "api.github.com", "slack.com"}

// service stands for all of serviceHosts, and notes each request with its credential and its body.
type service struct {
	*desk
	mux      *http.ServeMux
	mu       sync.Mutex
	requests []string
}

func (s *service) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	request := fmt.Sprintf("%s %s%s %s %s", r.Method, r.Host, r.RequestURI, r.Header.Get("Authorization"), body)
	s.mu.Lock()
	s.requests = append(s.requests, strings.Join(strings.Fields(strings.ReplaceAll(request, serviceSecret, "SECRET")), " "))
	s.mu.Unlock()
	s.mux.ServeHTTP(w, r)
}

// answer replies with JSON. headers are pairs of a name and its value.
func (s *service) answer(pattern string, status int, body string, headers ...string) {
	s.mux.HandleFunc(pattern, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		for i := 0; i < len(headers); i += 2 {
			w.Header().Set(headers[i], headers[i+1])
		}
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	})
}

// received checks what has arrived since it was last asked.
func (s *service) received(want ...string) {
	s.t.Helper()
	s.mu.Lock()
	defer s.mu.Unlock()
	s.same("what arrived", strings.Join(s.requests, "\n"), strings.Join(want, "\n"))
	s.requests = nil
}

func (s *service) store(name, host, risk string) {
	_, err := s.admin.Tools.Connectors.PutCredential(s.t.Context(), &toolsv1.PutCredentialRequest{Name: name, Hosts: []string{host}, Risk: risk, Value: serviceSecret})
	stack.Check(s.t, err)
}

// Routes are fixed when an instance starts, so these cases share one of their own.
func TestConnectors(t *testing.T) {
	t.Parallel()
	cases := map[string]func(*service){
		"a write arrives once":            writeArrivesOnce,
		"a failed write says if it went":  failedWriteSaysIfItWent,
		"a credential keeps to its hosts": credentialKeepsToItsHosts,
		"any request within its terms":    anyRequestWithinItsTerms,
		"ceilings and labels hold":        ceilingsAndLabelsHold,
		"github":                          gitHubPacks,
		"slack":                           slackMessage,
		"imported packs":                  importedPacks,
		"new packs":                       newPacks,
	}
	certificate, authority := selfsigned.New(t, serviceHosts...), filepath.Join(t.TempDir(), "ca.pem")
	stack.Check(t, os.WriteFile(authority, certificate.PEM, 0o600))
	flags, services := []string{"--egress-ca=" + authority}, map[string]*service{}
	for name := range cases {
		services[name] = &service{mux: http.NewServeMux()}
		server := httptest.NewUnstartedServer(services[name])
		server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate.TLS}}
		server.StartTLS()
		t.Cleanup(server.Close)
		for _, host := range serviceHosts {
			flags = append(flags, fmt.Sprintf("--egress-route=%s:443=%s@%s", host, server.Listener.Addr(), strings.ReplaceAll(name, " ", "-")))
		}
	}
	instance := stack.Start(t, flags...)
	t.Cleanup(func() {
		if strings.Contains(instance.Log(), serviceSecret) {
			t.Error("the credential is in the instance's log")
		}
	})
	for name, run := range cases {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			tenant := &stack.Tenant{Name: strings.ReplaceAll(name, " ", "-")}
			_, err := instance.Client.CreateTenant(t.Context(), &v1.CreateTenantRequest{Name: tenant.Name, Settings: &v1.TenantSettings{
				MinIsolation: new("process"), TwoPerson: new(false),
				Ceiling: new(`egress: {allow: [{host: "*", scopes: ["*"], accepts: ["*"]}], deny: [{host: "*", paths: [/private/**], reason: not for agents}, {host: "*", methods: [DELETE]}]}`),
			}})
			stack.Check(t, err)
			key, err := instance.Client.CreateKey(t.Context(), &v1.CreateKeyRequest{Tenant: tenant.Name, Role: "admin"})
			stack.Check(t, err)
			tenant.Client, tenant.Key, tenant.Tools = instance.ClientFor(t, key.GetKey()), key.GetKey(), instance.ToolsFor(t, key.GetKey())
			services[name].desk = deskIn(t, instance, tenant)
			run(services[name])
		})
	}
}

// addTicketPack adds and approves `ticket`, whose request is for /v1/ID.
func (s *service) addTicketPack(risk, more string) {
	stack.AddPack(s.t, s.admin.Tools, `name: ticket
version: 1.0.0
family: tickets
description: Reads or writes a ticket.
risk: `+risk+`
input: {type: object, properties: {id: {type: string}, title: {type: string}}, required: [id]}
output: {type: object, properties: {status: {type: integer}, body: {type: object}}}
http:
  url: https://api.tickets.example/v1/${arg:id}
  headers:
    Authorization: Bearer ${vault:tickets}
  `+strings.ReplaceAll(more, "\n", "\n  "))
	stack.ApprovePack(s.t, s.admin.Tools, "ticket", nil)
}

const postsTicket = "method: POST\njson: {title: '${arg:title}', key: '${vault:tickets}'}"

func writeArrivesOnce(s *service) {
	s.store("tickets", "api.tickets.example", "billing")
	s.addTicketPack("write", postsTicket)
	s.answer("/", 201, `{"id": 9007199254740993, "echo": "`+serviceSecret+`"}`)
	s.call("ticket", given{"id": ".."}).refuses("/id")
	s.call("ticket", given{"id": "7/close"}).refuses("/id")

	write := given{"id": "a b?c", "title": "${vault:tickets}"}
	asked := s.call("ticket", write).fails("approval_pending").ApprovalId
	s.same("a retry's approval", s.call("ticket", write).fails("approval_pending").ApprovalId, asked)
	approval, err := s.admin.GetApproval(s.t.Context(), asked)
	stack.Check(s.t, err)
	s.same("the risks", approval.Risks, []string{"billing", "write"})
	s.same("the effect", approval.Call.Effect, "POST https://api.tickets.example/v1/a%20b%3Fc")
	s.received()

	_, err = s.admin.Approvals.Approve(s.t.Context(), &v1.ApproveRequest{Id: asked})
	stack.Check(s.t, err)
	for _, replayed := range []bool{false, true} {
		got := s.call("ticket", write).ok()
		s.same("the output", got.OutputJson, `{"body":{"echo":"`+strings.Repeat("*", len(serviceSecret))+`","id":9007199254740993},"status":201}`)
		s.same("replayed", got.Replayed, replayed)
	}
	s.call("ticket", given{"id": "a b?c", "title": "another"}).fails("approval_pending")
	s.received(`POST api.tickets.example/v1/a%20b%3Fc Bearer SECRET {"key":"SECRET","title":"${vault:tickets}"}`)

	stack.Eventually(s.t, func() error {
		log := s.cli("audit", "list", "--json").Stdout + approval.String()
		if strings.Contains(log, serviceSecret) {
			s.t.Fatalf("the credential is in %s", log)
		} else if !strings.Contains(log, `"outcome": "ok"`) {
			return fmt.Errorf("the call is not in %.2000s", log)
		}
		return nil
	})
}

func failedWriteSaysIfItWent(s *service) {
	s.store("tickets", "api.tickets.example", "write")
	s.addTicketPack("read", postsTicket)
	s.answer("/v1/locked", 401, `{"error": "bad key `+serviceSecret+`"}`)
	s.answer("/v1/broken", 500, `{}`)
	s.answer("/v1/moved", 307, `{}`, "Location", "/v1/other")
	s.answer("/v1/odd", 200, `[]`)
	s.mux.HandleFunc("/v1/cut", func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) })
	for _, c := range []struct{ id, code, phrase, again string }{
		{"locked", "denied", "401 Unauthorized: {\"error\":\"bad key ****", "approval_pending"},
		{"broken", "failed", "500", "failed"},
		{"moved", "failed", "location: /v1/other", "failed"},
		{"odd", "invalid_output", "/body", "invalid_output"},
		{"cut", "outcome_unknown", "may have happened", "outcome_unknown"},
	} {
		s.approved("ticket", given{"id": c.id}).fails(c.code, c.phrase)
		s.call("ticket", given{"id": c.id}).fails(c.again)
		s.received("POST api.tickets.example/v1/" + c.id + ` Bearer SECRET {"key":"SECRET"}`)
	}
}

func credentialKeepsToItsHosts(s *service) {
	s.addTicketPack("read", "method: GET")
	s.call("ticket", given{"id": "1"}).fails("denied", "glovebox secret put tickets --layer tools")
	s.store("tickets", "files.tickets.example", "write")
	s.call("ticket", given{"id": "1"}).fails("denied", "is not bound to api.tickets.example")
	s.received()

	s.store("tickets", "*.tickets.example", "write")
	s.answer("/v1/1", 200, `{"a": 1}`)
	s.answer("/v1/near", 301, "", "Location", "1")
	s.answer("/v1/far", 302, "", "Location", "https://files.tickets.example/v1/1")
	s.call("ticket", given{"id": "near"}).has("body", given{"a": 1})
	s.call("ticket", given{"id": "far"}).fails("denied", "reaches only https://api.tickets.example")
	s.call("ticket", given{"id": "none"}).fails("not_found", "404")
	const get = "GET api.tickets.example/v1/"
	s.received(get+"near Bearer SECRET", get+"1 Bearer SECRET", get+"far Bearer SECRET", get+"none Bearer SECRET")

	s.store("tickets", "api.tickets.example", "pii")
	s.approved("ticket", given{"id": "1"}).fails("withheld")
	s.received(get + "1 Bearer SECRET")
}

func anyRequestWithinItsTerms(s *service) {
	s.store("tickets", "api.tickets.example", "write")
	s.store("github", "api.github.com", "write")
	stack.ApprovePack(s.t, s.admin.Tools, "http.request", &glovebox.Terms{Hosts: []string{"*.tickets.example", "api.github.com"}, Secrets: []string{"tickets"}})
	s.answer("/export", 302, "", "Location", "https://files.tickets.example/1.json")
	s.answer("/1.json", 200, `[1]`)
	s.answer("POST /a", 201, `{}`)

	s.call("http.request", given{"url": "https://api.tickets.example/export"}).has("status", 200, "url", "https://files.tickets.example/1.json", "body", []int{1})
	s.call("http.request", given{"url": "https://api.github.com/1.json"}).has("status", 200)
	s.received("GET api.tickets.example/export Bearer SECRET", "GET files.tickets.example/1.json", "GET api.github.com/1.json")

	s.call("http.request", given{"url": "https://slack.com/"}).fails("denied", "*.tickets.example")
	s.call("http.request", given{"url": "https://api.tickets.example/", "headers": given{"authorization": "mine"}}).refuses("/headers/authorization")
	s.call("http.request", given{"url": "https://api.tickets.example/", "headers": given{"X-HTTP-Method-Override": "PUT"}}).fails("approval_pending")
	s.approved("http.request", given{"url": "https://api.tickets.example/a?b=c", "method": "POST", "json": given{"k": "${vault:tickets}"}}).has("status", 201)
	s.received(`POST api.tickets.example/a?b=c Bearer SECRET {"k":"${vault:tickets}"}`)
}

func ceilingsAndLabelsHold(s *service) {
	terms := &glovebox.Terms{Hosts: []string{"api.tickets.example"}}
	stack.ApprovePack(s.t, s.admin.Tools, "http.request", terms)
	s.answer("/away", 302, "", "Location", "/private/a")
	s.call("http.request", given{"url": "https://api.tickets.example/a/%2e%2e/private/a"}).fails("denied", "not for agents")
	s.call("http.request", given{"url": "https://api.tickets.example/a", "method": "POST", "headers": given{"X-Method-Override": "delete"}}).fails("denied")
	got := s.call("http.request", given{"url": "https://api.tickets.example/away"}).fails("denied", "redirect", "not for agents")
	s.received("GET api.tickets.example/away")

	s.task = got.TaskId
	s.label()
	s.call("http.request", given{"url": "https://api.tickets.example/leak"}).fails("denied", "confidential")
	s.received()
	terms.Accepts = []string{"confidential"}
	stack.ApprovePack(s.t, s.admin.Tools, "http.request", terms)
	s.call("http.request", given{"url": "https://api.tickets.example/accepted"}).fails("withheld")
	s.received("GET api.tickets.example/accepted")
}
