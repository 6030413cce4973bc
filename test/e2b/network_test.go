package e2b

import (
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestSandboxReachesNoMoreThanWasAskedAndGranted(t *testing.T) {
	t.Parallel()
	s := stack.Shared(t)
	c := caller{s, t, s.Key}
	reaches := func(b box, want string) {
		t.Helper()
		run, err := s.Client.Sandbox(b.ID).Exec(t.Context(), glovebox.Command{
			Args: []string{"sh", "-c", `for name in shop bank; do curl -sf -o /dev/null http://$name.example/ && echo $name; done`},
		})
		stack.Check(t, err)
		if got := strings.Join(strings.Fields(run.GetStdout()), " "); got != want {
			t.Errorf("it reaches %q, want %q", got, want)
		}
	}
	const onlyShop = `{"allowOut": ["Shop.example"], "denyOut": ["0.0.0.0/0"]}`
	update(t, s.Client, "default", &gloveboxv1.TenantSettings{DefaultIsolation: new("process")})
	b := c.create(`{"allow_internet_access": true}`)
	reaches(b, "")
	run, err := s.Client.Sandbox(b.ID).Exec(t.Context(), glovebox.Command{Args: []string{"curl", "-s", "http://shop.example/"}})
	stack.Check(t, err)
	stack.Contains(t, run.GetStdout(), "default: public")
	reaches(c.create(`{"network": `+onlyShop+`}`), "shop")

	update(t, s.Client, "default", &gloveboxv1.TenantSettings{Ceiling: new("egress: {default: public}")})
	reaches(b, "")
	reaches(c.create(`{}`), "shop bank")
	reaches(c.create(`{"allow_internet_access": false}`), "")
	change := func(network, want string) {
		t.Helper()
		c.call("PUT "+b.path("/network"), network).is(204)
		reaches(b, want)
	}
	change(`{}`, "shop bank")
	change(`{"denyOut": ["shop.example"]}`, "bank")
	change(`{"allowOut": ["shop.example"]}`, "shop")
	change(`{"allow_internet_access": false}`, "")
	change(onlyShop, "shop")
	c.call("GET "+b.path(""), "").is(200, `"allowOut":["Shop.example"]`)

	_, err = s.Client.PutPolicy(t.Context(), "e2b", "Egress:\n  Allow: {host: bank.example, tls: optional}\n  deny: {host: shop.example}\n")
	stack.Check(t, err)
	change(`{}`, "bank")
	change(onlyShop, "")

	c.call("POST "+b.path("/fork"), "").is(201)
	c.call("PUT "+b.path("/network"), `{}`).is(400, "shares its task's policy")
}

func TestCeilingNarrowsOrRefuses(t *testing.T) {
	c, tenant := begin(t)
	policyOf := func(b box) string {
		sandbox, err := tenant.Sandbox(b.ID).Info(t.Context())
		stack.Check(t, err)
		task, err := tenant.Tasks.GetTask(t.Context(), &gloveboxv1.GetTaskRequest{Id: sandbox.TaskId})
		stack.Check(t, err)
		return task.Policy
	}
	const shop = `{"network": {"allowOut": ["shop.example"]}}`
	c.call("POST /sandboxes", shop).is(403, "ceiling")
	update(t, c.Client, tenant.Name, &gloveboxv1.TenantSettings{Ceiling: new(`egress: {allow: [{host: "*", tls: required, scopes: ["*"]}]}`)})
	stack.Contains(t, policyOf(c.create(shop)), `"tls":"required"`, `"root":"scratch"`)

	// No secret has that scope, so the policy cannot be used. What it forbids still holds.
	_, err := tenant.PutPolicy(t.Context(), "e2b", `{risk: "shop:pay", files: {deny: [/etc/hosts]}, egress: {allow: [{host: shop.example, token_scope: "shop:pay"}]}}`)
	stack.Check(t, err)
	if got := policyOf(c.create(`{}`)); strings.Contains(got, "shop") || !strings.Contains(got, "/etc/hosts") {
		t.Errorf("the policy is %s", got)
	}
}
