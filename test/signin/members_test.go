package signin

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	api "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/test/oidctest"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func newAccount(groups ...string) oidctest.Account {
	return oidctest.Account{Email: newName() + "@corp.example", Name: "Équipe de garde", Groups: groups}
}

func newGroup(t testing.TB, tenant *stack.Tenant, role string) string {
	t.Helper()
	return stack.Must(tenant.Members.PutGroup(t.Context(), &v1.PutGroupRequest{Name: "/teams/" + newName(), Role: role}))(t).Name
}

// leave goes to the provider, and returns the path that it sends the browser back to.
func (b *browser) leave(t testing.TB, p *oidctest.Provider, account oidctest.Account, query string) string {
	t.Helper()
	p.Put(account)
	away := b.get(t, "/console/_/auth/oidc?"+query).is(t, http.StatusSeeOther).header.Get("Location")
	return stack.Must(url.Parse(stack.Must(p.SignIn(t.Context(), away, account.Email))(t)))(t).RequestURI()
}

// comeBack returns where a sign-in ends.
func (b *browser) comeBack(t testing.TB, path string) string {
	t.Helper()
	return b.get(t, path).is(t, http.StatusSeeOther).header.Get("Location")
}

func attempt(t testing.TB, account oidctest.Account) (*browser, string) {
	t.Helper()
	b := newBrowser(stack.Shared(t).URL)
	return b, b.comeBack(t, b.leave(t, provider, account, ""))
}

func signIn(t testing.TB, account oidctest.Account) *browser {
	t.Helper()
	b, end := attempt(t, account)
	stack.Contains(t, end, "#token=")
	return b.open(t, end)
}

func turnedAway(t testing.TB, account oidctest.Account, code string) {
	t.Helper()
	_, end := attempt(t, account)
	stack.Equal(t, fmt.Sprint("the end for ", account.Fault, account.Claims), end, "/console/_/signin#error="+code)
}

func TestGroupsDecideWhatAMemberIs(t *testing.T) {
	t.Parallel()
	s, ctx := stack.Shared(t), t.Context()
	one, two := s.NewTenant(t), s.NewTenant(t)
	runners, approvers, auditors := newGroup(t, one, "runner"), newGroup(t, one, "approver"), newGroup(t, two, "auditor")
	account := newAccount(runners, approvers, auditors, "unmapped")
	b := signIn(t, account).in(one.Name)
	me := stack.Must(b.identity(t))(t)
	stack.Equal(t, "identity", me.Owner+" "+me.Role, account.Email+" approver")
	stack.Equal(t, "tenants", fmt.Sprint(me.Tenants), fmt.Sprint(slices.Sorted(slices.Values([]string{one.Name, two.Name}))))
	stack.Equal(t, "the role elsewhere", stack.Must(b.in(two.Name).identity(t))(t).Role, "auditor")
	member := stack.All(t, one.ListMembers(ctx))[0]
	stack.Equal(t, "the member", fmt.Sprint(member.KeyId, member.Name, len(member.Groups)), fmt.Sprint(me.KeyId, account.Name, 2))
	stack.Equal(t, "the member of the newest key", stack.All(t, one.ListKeys(ctx, ""))[0].MemberId, member.Id)
	logged(t, one.Client, "member.joined", "member", member.Id, "issuer", provider.Issuer)
	logged(t, two.Client, "signin.succeeded", "method", "oidc", "owner", account.Email)
	// A link is for one key, and opens none of the member's other tenants.
	stack.Equal(t, "tenants of their link", len(stack.Must(newBrowser(s.URL).open(t, linkOf(t, b.console())).identity(t))(t).Tenants), 1)

	ended := b.watch(t)
	stack.Must(one.Members.DeleteGroup(ctx, &v1.DeleteGroupRequest{Name: approvers}))(t)
	stack.Refused(t, ended(), connect.CodeUnavailable, "role of key")
	now := stack.Must(b.identity(t))(t)
	stack.Equal(t, "the same key, with the next role", now.KeyId+now.Role, me.KeyId+"runner")
	stack.Must(one.Members.PutGroup(ctx, &v1.PutGroupRequest{Name: runners, Role: "auditor", Cleared: []string{"pii"}}))(t)
	b.send(t, http.MethodPost, "/v1/tasks", "{}").is(t, http.StatusForbidden, "role is auditor")
	stack.Equal(t, "the clearance", fmt.Sprint(stack.Must(b.identity(t))(t).Cleared), "[pii]")
	stack.Equal(t, "an admin's clearance", fmt.Sprint(stack.Must(one.Console.GetIdentity(ctx, &v1.GetIdentityRequest{}))(t).Cleared), "[*]")
	logged(t, one.Client, "group.deleted", "group", approvers)
	logged(t, one.Client, "member.changed", "role", "auditor", "cleared", "pii")

	// Leaving a group at the provider reaches every browser with the next sign-in of any.
	ended, account.Groups = b.watch(t), []string{auditors}
	signIn(t, account)
	stack.Refused(t, ended(), connect.CodeUnauthenticated)
	b.get(t, "/v1/identity").is(t, http.StatusForbidden, "not signed in to tenant")
	stack.Equal(t, "the role that is left", stack.All(t, one.ListMembers(ctx))[0].Role, "")

	ended = b.in(two.Name).watch(t)
	stack.Must(s.Client.Tenants.DeleteTenant(ctx, &v1.DeleteTenantRequest{Name: two.Name}))(t)
	stack.Refused(t, ended(), connect.CodeUnauthenticated)
	b.isSignedOut(t)
	turnedAway(t, account, "no_role")
	logged(t, s.Client, "signin.refused", "reason", "no_role", "owner", account.Email)

	stack.Refused(t, stack.ErrOf(one.Members.PutGroup(ctx, &v1.PutGroupRequest{Name: "eng ", Role: "runner"})), connect.CodeInvalidArgument, "space")
}

func TestAnotherTenantsGroupDrawsNobodyAway(t *testing.T) {
	t.Parallel()
	s, ctx := stack.Shared(t), t.Context()
	home, lure := s.NewTenant(t), "a-"+newName()
	account := newAccount(newGroup(t, home, "runner"))
	signIn(t, account)
	stack.Must(s.Client.CreateTenant(ctx, &v1.CreateTenantRequest{Name: lure}))(t)
	admin := s.ClientFor(t, stack.Must(s.Client.CreateKey(ctx, &v1.CreateKeyRequest{Tenant: lure, Role: "admin"}))(t).GetKey())
	for _, group := range []string{account.Groups[0], oidctest.OperatorGroup} {
		stack.Must(admin.Members.PutGroup(ctx, &v1.PutGroupRequest{Name: group, Role: "admin"}))(t)
	}
	for range 2 {
		stack.Equal(t, "where a member arrives", signIn(t, account).tenant, home.Name)
	}
	operator := signIn(t, newAccount(oidctest.OperatorGroup, "unmapped"))
	stack.Equal(t, "where an operator arrives", operator.tenant, "default")
	stack.Equal(t, "an operator in the other tenant", stack.Must(operator.in(lure).identity(t))(t).Operator, false)

	member := stack.All(t, admin.ListMembers(ctx))[0]
	stack.Equal(t, "the groups that the tenant learns", fmt.Sprint(member.Groups), "["+oidctest.OperatorGroup+"]")
	stack.Must(admin.Members.BlockMember(ctx, &v1.BlockMemberRequest{Id: member.Id}))(t)
	stack.Equal(t, "an operator after that tenant's block", stack.Must(operator.identity(t))(t).Operator, true)
}

func TestSigningInAgainLiftsNoBlockAndNoStop(t *testing.T) {
	t.Parallel()
	s, ctx := stack.Shared(t), t.Context()
	tenant := s.NewTenant(t)
	account := newAccount(newGroup(t, tenant, "admin"))
	b := signIn(t, account)
	member := stack.All(t, tenant.ListMembers(ctx))[0]
	block := &v1.BlockMemberRequest{Id: member.Id}
	stack.Refused(t, stack.ErrOf(clientOf(b, api.NewMemberServiceClient).BlockMember(ctx, block)), connect.CodeFailedPrecondition, "themselves")
	made := stack.Must(clientOf(b, api.NewKeyServiceClient).CreateKey(ctx, &v1.CreateKeyRequest{Role: "runner"}))(t)
	stack.Must(tenant.Keys.StopKey(ctx, &v1.StopKeyRequest{Id: member.KeyId}))(t)

	ended, command := b.watch(t), s.Command(t, "member", "block", member.Id)
	command.Env = append(command.Env, "GLOVEBOX_KEY="+tenant.Key)
	stack.Contains(t, stack.Run(t, command).Stderr, "until you revoke them: "+made.Id+"\n")
	stack.Refused(t, ended(), connect.CodeUnauthenticated)
	turnedAway(t, account, "blocked")
	logged(t, tenant.Client, "member.blocked", "owner", account.Email)
	logged(t, tenant.Client, "signin.refused", "reason", "blocked")

	stack.Must(tenant.Members.UnblockMember(ctx, &v1.UnblockMemberRequest{Id: member.Id}))(t)
	again := signIn(t, account)
	b.isSignedOut(t)
	again.send(t, http.MethodPost, "/v1/tasks", "{}").is(t, http.StatusBadRequest, "stopped")
	stack.Must(tenant.Keys.ResumeKey(ctx, &v1.ResumeKeyRequest{Id: stack.Must(again.identity(t))(t).KeyId}))(t)
	again.send(t, http.MethodPost, "/v1/tasks", "{}").is(t, http.StatusOK)

	operator := stack.Must(signIn(t, newAccount(oidctest.OperatorGroup)).identity(t))(t)
	stack.Equal(t, "an operator", fmt.Sprint(operator.Tenant, operator.Operator), fmt.Sprint("default", true))
	admin := s.ClientFor(t, stack.Must(s.Client.CreateKey(ctx, &v1.CreateKeyRequest{Role: "admin"}))(t).GetKey())
	block.Id = stack.All(t, admin.ListMembers(ctx))[0].Id
	stack.Refused(t, stack.ErrOf(admin.Members.BlockMember(ctx, block)), connect.CodePermissionDenied, "only an operator")
}

func TestAMemberStaysOnePersonForTheTwoPersonRule(t *testing.T) {
	t.Parallel()
	s, ctx := stack.Shared(t), t.Context()
	tenant := s.NewTenant(t)
	group := newGroup(t, tenant, "admin")
	account := newAccount(group)
	owner := account.Email
	account.Claims = map[string]any{"sub": newName(), "email": strings.ToUpper(owner)}
	keys := clientOf(signIn(t, account), api.NewKeyServiceClient)
	stack.Refused(t, stack.ErrOf(keys.CreateKey(ctx, &v1.CreateKeyRequest{Role: "runner", Owner: "other@corp.example"})), connect.CodePermissionDenied, owner)
	runner := s.ClientFor(t, stack.Must(keys.CreateKey(ctx, &v1.CreateKeyRequest{Role: "runner"}))(t).GetKey())
	run := stack.Must(runner.Run(ctx, glovebox.SandboxOptions{Isolation: "process"}, glovebox.Command{Args: []string{"touch", "/outputs/a"}}))(t)
	approve := &v1.ApproveRequest{Id: stack.Must(runner.Artifacts.PromoteArtifact(ctx, &v1.PromoteArtifactRequest{Id: run.Artifacts[0].Id}))(t).ApprovalId}

	account.Claims["email"] = newName() + "@corp.example"
	renamed := signIn(t, account)
	stack.Equal(t, "the owner under a new address", stack.Must(renamed.identity(t))(t).Owner, owner)
	stack.Equal(t, "members", len(stack.All(t, tenant.ListMembers(ctx))), 1)
	stack.Refused(t, stack.ErrOf(clientOf(renamed, api.NewApprovalServiceClient).Approve(ctx, approve)), connect.CodePermissionDenied)

	// Whoever has the address next gets neither the member's key nor their tasks.
	account.Claims = map[string]any{"sub": newName()}
	stack.Equal(t, "one key for two subjects", stack.Must(signIn(t, account).identity(t))(t).KeyId == stack.Must(renamed.identity(t))(t).KeyId, false)
	stack.Must(clientOf(signIn(t, newAccount(group)), api.NewApprovalServiceClient).Approve(ctx, approve))(t)
}

func TestOnlyTheProvidersTrueAnswerSignsIn(t *testing.T) {
	t.Parallel()
	s := stack.Shared(t)
	tenant := s.NewTenant(t)
	group := newGroup(t, tenant, "admin")
	for fault, code := range map[oidctest.Fault]string{
		oidctest.Denied: "denied", oidctest.WrongState: "state", oidctest.TokenFailure: "rejected", oidctest.NoIDToken: "rejected",
		oidctest.ForeignKey: "rejected", oidctest.Unsigned: "rejected", oidctest.SharedSecret: "rejected",
	} {
		account := newAccount(group)
		account.Fault = fault
		turnedAway(t, account, code)
	}
	for code, claims := range map[string][][2]any{
		"rejected": {
			{"iss", "https://id.example"}, {"aud", "another"}, {"azp", "another"}, {"exp", time.Now().Add(-time.Hour).Unix()},
			{"nonce", "another"}, {"nonce", nil}, {"sub", nil},
		},
		"unverified": {{"email_verified", false}, {"email_verified", nil}, {"email", nil}, {"email", "Operator"}, {"email", "a\u202e@corp.example"}},
		"no_role":    {{"groups", nil}, {"groups", strings.ToUpper(group)}},
	} {
		for _, claim := range claims {
			account := newAccount(group)
			account.Claims = map[string]any{claim[0].(string): claim[1]}
			turnedAway(t, account, code)
		}
	}
	stack.Equal(t, "members", len(stack.All(t, tenant.ListMembers(t.Context()))), 0)
	logged(t, s.Client, "signin.refused", "reason", "rejected")

	// An answer is good once, in the browser that asked for it.
	b, other, account := newBrowser(s.URL), newBrowser(s.URL), newAccount(group)
	back := b.leave(t, provider, account, "")
	other.leave(t, provider, account, "")
	replay := b.with(func(copied *browser) { copied.cookies = map[string]*http.Cookie{"": b.cookie(t)} })
	stack.Contains(t, other.comeBack(t, back), "#error=state")
	stack.Contains(t, b.comeBack(t, back), "#token=")
	stack.Contains(t, b.comeBack(t, back), "#error=state")
	stack.Contains(t, replay.comeBack(t, back), "#error=rejected")

	const page = "/console/acme/tasks?q=a+b&kind=denials"
	for _, next := range []string{
		page, "https://evil.example/console/", "//evil.example/console/", "/v1/keys", "/console/../v1/keys", "/console/%2e%2e/v1/keys",
		`/console/..\v1`, "/console/_/auth/oidc", "/console/a\r\nb", "/console/" + strings.Repeat("a", 3000),
	} {
		kept := fragmentOf(t, b.comeBack(t, b.leave(t, provider, account, "next="+url.QueryEscape(next)))).Get("next")
		stack.Equal(t, "next after "+next, kept, map[string]string{page: page}[next])
	}
	for _, secret := range []string{oidctest.ClientSecret, "gbl_", "gbs_"} {
		stack.Equal(t, secret+" is in the log", strings.Contains(s.Log(), secret), false)
	}
}
