package cluster

import (
	"context"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"sync"
	"testing"
	"time"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/test/cluster/history"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// think is the longest pause between a client's requests. It leaves the machine some room.
const think = 400 * time.Millisecond

// tenant has a login for each replica in each of its roles.
type tenant struct {
	name                           string
	admin, runner, approver, agent []login
}

// load is the clients of four tenants, all but one of which have more clients than quota.
type load struct {
	*cluster
	seed    uint64
	tenants []*tenant
	ctx     context.Context
	cancel  context.CancelFunc
	clients sync.WaitGroup
}

func startLoad(t *testing.T, c *cluster, seed uint64) *load {
	l := &load{cluster: c, seed: seed}
	runs, sessions, residents, agents := l.newTenant(t, "runs", 1), l.newTenant(t, "sessions", 2), l.newTenant(t, "residents", len(c.hosts)), l.newTenant(t, "agents", 2)
	admin := c.logins(t, c.tools, agents.key(t, c, "admin"))[0].tools
	_, err := admin.Connectors.PutCredential(t.Context(), &toolsv1.PutCredentialRequest{Name: "shop", Hosts: []string{shop}, Value: shopSecret})
	stack.Check(t, err)
	stack.AddPack(t, admin, chargePack)
	stack.ApprovePack(t, admin, "shop.charge", nil)
	stack.ApprovePack(t, admin, "shell.run", nil)

	ctx, cancel := context.WithCancel(context.Background())
	l.ctx, l.cancel = ctx, cancel
	t.Cleanup(l.stop)
	repeat := func(of *tenant, name string, round func(*client)) {
		one := l.newClient(of, name)
		l.clients.Go(func() {
			for ; ctx.Err() == nil; one.pause(ctx, think) {
				round(one)
			}
		})
	}
	for i := range 2 {
		repeat(runs, fmt.Sprint("run", i), func(one *client) {
			if id := one.run(ctx); id != "" {
				one.receipt(ctx, id, c.auditKey)
			}
		})
	}
	for i := range 3 {
		repeat(sessions, fmt.Sprint("session", i), func(one *client) { one.session(ctx) })
	}
	for i, h := range c.hosts {
		repeat(residents, fmt.Sprint("resident", i), func(one *client) { one.reside(ctx, h.id) })
	}
	repeat(agents, "shell", func(one *client) { one.shell(ctx) })
	repeat(agents, "connector", func(one *client) { one.connector(ctx) })
	for i := range c.apis {
		repeat(sessions, fmt.Sprint("api-check", i), func(one *client) { one.checkAPI(ctx, sessions.admin[i]) })
		repeat(agents, fmt.Sprint("tools-check", i), func(*client) { checkTools(ctx, agents.agent[i]) })
	}
	return l
}

func (l *load) stop() {
	l.cancel()
	l.clients.Wait()
}

func (l *load) newClient(of *tenant, name string) *client {
	hash := fnv.New64a()
	_, _ = hash.Write([]byte(name))
	// The first fault waits for these two.
	rare := []history.Kind{history.Deny, unanswered}
	return &client{name: name, tenant: of, record: l.record, deck: rare, random: rand.New(rand.NewPCG(l.seed, hash.Sum64()))}
}

func (l *load) newTenant(t *testing.T, name string, quota int) *tenant {
	_, err := l.operator.CreateTenant(t.Context(), &v1.CreateTenantRequest{Name: name, Settings: &v1.TenantSettings{
		MinIsolation: new("process"), MaxSandboxes: new(uint32(quota)), KeyWritesPerHour: new(uint32(1_000_000)),
		Ceiling: new("egress: {allow: [{host: " + shop + ", scopes: [shop]}]}"),
	}})
	stack.Check(t, err)
	n := &tenant{name: name}
	n.admin, n.runner = l.logins(t, l.apis, n.key(t, l.cluster, "admin")), l.logins(t, l.apis, n.key(t, l.cluster, "runner"))
	n.approver, n.agent = l.logins(t, l.apis, n.key(t, l.cluster, "approver")), l.logins(t, l.tools, n.key(t, l.cluster, "agent"))
	_, err = n.admin[0].Secrets.PutSecret(t.Context(), &v1.PutSecretRequest{Name: "shop", Hosts: []string{shop}, Scope: "shop", Risk: "billing", Value: shopSecret})
	stack.Check(t, err)
	l.tenants = append(l.tenants, n)
	return n
}

// key makes one whose owner is named after its role.
func (n *tenant) key(t *testing.T, c *cluster, role string) string {
	key, err := c.operator.CreateKey(t.Context(), &v1.CreateKeyRequest{Tenant: n.name, Role: role, Owner: role})
	stack.Check(t, err)
	return key.GetKey()
}

// session works briefly in a new sandbox, where at first and then now and again it tries one write more than it may.
func (c *client) session(ctx context.Context) {
	b := c.create(ctx, 1)
	if b == nil {
		return
	}
	if c.command(ctx, b) && c.files(ctx, b) {
		if !c.limited || c.oneIn(4) {
			c.write(ctx, b)
			c.write(ctx, b)
		}
		c.tally(ctx, b, 1)
	}
	c.kill(ctx, b)
}

// reside works in one sandbox for as long as that lives, if it lands on the host. So each host has one through every fault.
func (c *client) reside(ctx context.Context, host string) {
	b := c.create(ctx, 1_000_000)
	if b == nil {
		return
	}
	if b.host != host {
		c.kill(ctx, b)
		return
	}
	for ; ctx.Err() == nil; c.pause(ctx, think) {
		if c.command(ctx, b) && (!c.oneIn(4) || c.files(ctx, b)) {
			c.write(ctx, b)
		} else if c.hasEnded(ctx, b) {
			return
		}
	}
}

// checkAPI is a load balancer's health check, which also samples a quota.
func (c *client) checkAPI(ctx context.Context, via login) {
	op := &history.Op{Kind: history.Count}
	c.try(ctx, op, via, leastPatience/2, func(ctx context.Context, via login, op *history.Op) error {
		found, err := via.Tenants.GetTenant(ctx, &v1.GetTenantRequest{Name: c.tenant.name})
		op.Number = int(found.GetLiveSandboxes())
		return err
	})
	via.failing.Store(op.Outcome != history.Acknowledged || !via.healthy(ctx))
}

func (r *replica) healthy(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, leastPatience/2)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, r.url+"/healthz", nil)
	if err != nil {
		return false
	}
	response, err := r.plain.Do(request)
	return err == nil && response.Body.Close() == nil && response.StatusCode == http.StatusOK
}

func checkTools(ctx context.Context, via login) {
	ctx, cancel := context.WithTimeout(ctx, leastPatience/2)
	defer cancel()
	_, err := via.tools.Packs.ListPacks(ctx, &toolsv1.ListPacksRequest{})
	via.failing.Store(err != nil)
}
