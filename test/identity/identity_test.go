package identity

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"connectrpc.com/connect"
	"github.com/jackc/pgx/v5"
	"github.com/nats-io/nats.go"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1/egressv1connect"
	"github.com/glovebox-dev/glovebox/internal/gen/joinv1"
	"github.com/glovebox-dev/glovebox/internal/gen/joinv1/joinv1connect"
	"github.com/glovebox-dev/glovebox/internal/identity"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestACell(t *testing.T) {
	c, home := startCell(t), newHome(t)
	folder := c.joined(t, home.HostID)
	first := c.age(t, folder, 12*time.Hour)
	agent := c.startHost(t, home, folder)

	t.Run("a host renews with a new key, and needs no restart", func(t *testing.T) {
		stack.Eventually(t, func() error {
			if read(t, folder).Key.Equal(first.Key) {
				return errors.New("the folder has the first key")
			}
			return nil
		})
		conn := stack.Must(tls.Dial("tcp", agent, as(read(t, c.dir+"/api"), identity.Host(home.HostID))))(t)
		defer conn.Close()
		if !conn.ConnectionState().PeerCertificates[0].Equal(read(t, folder).Chain[0]) {
			t.Error("the host agent does not show the certificate in its folder")
		}
		c.logged(t, home.HostID, "host.joined", "host.renewed", "host.renewed") // Egress has its own.
	})
	t.Run("every service works from its folder", func(t *testing.T) {
		if got := c.ok(t, "run", "--isolation", "process", "--", "echo", "42"); got != "42" {
			t.Errorf("the run printed %q", got)
		}
		stack.Must(c.Client.Approvals.ListApprovals(t.Context(), &v1.ListApprovalsRequest{}))(t)
		stack.Must(c.Client.Secrets.PutSecret(t.Context(), &v1.PutSecretRequest{Name: "s", Value: "made-up-value", Hosts: []string{"a.example"}, Scope: "s"}))(t)
		stack.Contains(t, string(stack.Must(os.ReadFile(c.dir+"/ledger/signing.key"))(t)), c.ok(t, "audit", "key"))
		cmd := c.Command(t, "pack", "list")
		cmd.Env = append(cmd.Env, "GLOVEBOX_URL="+c.URL, "GLOVEBOX_KEY="+c.Key, "GLOVEBOX_TOOLS_URL=http://"+c.services["tools"].Address)
		succeeds(t, stack.Run(t, cmd))
	})
	t.Run("sandboxes trust the cell's authority for egress, so that they can move", func(t *testing.T) {
		trusted := c.ok(t, "run", "--isolation", "process", "--", "cat", "/.glovebox/authority.pem")
		stack.Contains(t, string(stack.Must(os.ReadFile(c.dir+"/api/egress-authority.pem"))(t)), trusted)
		stack.Equal(t, "blocks that a sandbox sees", strings.Count(trusted, "BEGIN"), 1)
	})
	t.Run("a host gives the copy of a built-in template that a build starts from", func(t *testing.T) {
		stack.Contains(t, c.firstWordOfABuild(t), "Storing a copy of template base")
	})
	t.Run("every service is ready, and says when its certificate ends", c.testReadiness)
	t.Run("a host passes as no service and no other host", func(t *testing.T) { c.testRoles(t, home.HostID, agent) })
	t.Run("a token is spent once", c.testSpending)
	t.Run("a token takes no name that is in use", func(t *testing.T) { c.testNames(t, home.HostID) })
	t.Run("an autoscaler's key does no more", c.testAutoscaler)
	t.Run("a removed host is shut out", c.testRemoval)
	t.Run("a service refuses a folder that it cannot use", c.testFolders)
	t.Run("renewed services and old ones trust each other", func(t *testing.T) {
		before := read(t, c.dir+"/gate")
		fails(t, c.cli(t, "", "cluster", "init", c.dir), "not empty")
		c.ok(t, "cluster", "renew", c.dir)
		if after := read(t, c.dir+"/gate"); after.Key.Equal(before.Key) || after.Root().Equal(before.Root()) {
			t.Error("the key or the root's certificate is the same")
		}
		c.restartAPI(t, 1)
		c.ok(t, "run", "--isolation", "process", "--", "true")
		slices.Reverse(c.peers)
		late := read(t, c.joined(t, "late"))
		stack.Check(t, renew(t, late, c.peers[1]))
	})
	t.Run("a removed host gets no sandbox, and loses those that it has", func(t *testing.T) { c.testLoss(t, home.HostID) })
	t.Run("the API stays ready without a scheduler", c.testWithoutScheduler)
}

// firstWordOfABuild does not wait for the copy, which is large. By then the host has answered.
func (c *cell) firstWordOfABuild(t *testing.T) string {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	stream := stack.Must(c.Client.Templates.BuildTemplate(ctx, &v1.BuildTemplateRequest{Name: "app", From: "base", Steps: []string{"ENV A=b"}, Isolation: "process"}))(t)
	for stream.Receive() {
		if said := stream.Msg().String(); strings.Contains(said, "copy") {
			return said
		}
	}
	return fmt.Sprint(stream.Err())
}

// age rewrites a host's certificate as if it had been made so long ago.
func (c *cell) age(t *testing.T, folder string, by time.Duration) identity.Bundle {
	authority, own := stack.Must(identity.Read(c.dir+"/api/"+identity.HostAuthorityFile))(t), read(t, folder)
	own.Chain = stack.Must(authority.SignHost(own.Holder(), &own.Key.PublicKey, time.Now().Add(-by), 24*time.Hour))(t).Chain
	stack.Check(t, own.Write(filepath.Join(folder, identity.File)))
	return own
}

// logged waits until the audit log has just these events of a host.
func (c *cell) logged(t *testing.T, host string, want ...string) {
	t.Helper()
	slices.Sort(want)
	stack.Eventually(t, func() error {
		var got []string
		page, err := c.Client.Audit.ListEntries(t.Context(), &v1.ListEntriesRequest{PageSize: 1000})
		for _, entry := range page.GetItems() {
			if strings.HasPrefix(entry.Type, "host.") && entry.Details["host"] == host {
				got = append(got, entry.Type)
			}
		}
		if slices.Sort(got); !slices.Equal(got, want) {
			return errors.Join(fmt.Errorf("the log has %v of %s", got, host), err)
		}
		return nil
	})
}

func as(own identity.Bundle, toward identity.Name) *tls.Config {
	return rpc.Toward(identity.New(own).TLS(), toward)
}

func client(t *testing.T, address string, config *tls.Config) *http.Client {
	client := rpc.Client(address, config)
	t.Cleanup(client.CloseIdleConnections)
	return client
}

func renew(t *testing.T, own identity.Bundle, address string) error {
	_, err := joinv1connect.NewJoinServiceClient(client(t, address, as(own, identity.API)), rpc.BaseURL).
		Renew(t.Context(), &joinv1.RenewRequest{Request: stack.Must(identity.Request(own.Key))(t)})
	return err
}

func lease(t *testing.T, through *http.Client, host string) error {
	_, err := egressv1connect.NewPermitServiceClient(through, rpc.BaseURL).LeaseSecret(t.Context(), &egressv1.LeaseSecretRequest{HostId: host})
	return err
}

func (c *cell) testRoles(t *testing.T, host, agent string) {
	other, api := read(t, c.joined(t, "other")), read(t, c.dir+"/api")
	for name, address := range map[identity.Name]string{
		identity.Scheduler: c.services["scheduler"].Address, identity.Gate: c.services["gate"].Address,
		identity.Ledger: c.services["ledger"].Address, identity.Host(host): agent,
	} {
		// No service has this call, so the API gets as far as to learn that.
		stack.Refused(t, lease(t, client(t, address, as(api, name)), host), connect.CodeUnimplemented)
		for _, caller := range []identity.Bundle{other, read(t, c.dir+"/nats")} {
			stack.Refused(t, lease(t, client(t, address, as(caller, name)), host), connect.CodePermissionDenied)
		}
	}
	for _, name := range []identity.Name{identity.Scheduler, identity.Host("other")} {
		stack.Contains(t, fmt.Sprint(lease(t, client(t, agent, as(api, name)), host)), "certificate is valid for")
	}

	asOther := client(t, c.peers[0], as(other, identity.API))
	stack.Refused(t, lease(t, asOther, "other"), connect.CodeNotFound)
	stack.Refused(t, lease(t, asOther, host), connect.CodePermissionDenied)
	stack.Refused(t, lease(t, client(t, c.peers[0], as(read(t, c.dir+"/gate"), identity.API)), "gate"), connect.CodePermissionDenied)
	stack.Refused(t, lease(t, client(t, c.peers[0], identity.NewToken(api.Root()).TLS()), host), connect.CodeUnauthenticated)
}

func (c *cell) testSpending(t *testing.T) {
	token := stack.Must(identity.ParseToken(c.ok(t, "host", "token")))(t)
	spend := func(replica int, id string, request []byte) error {
		_, err := joinv1connect.NewJoinServiceClient(client(t, c.peers[replica%2], token.TLS()), rpc.BaseURL).
			Join(t.Context(), &joinv1.JoinRequest{Secret: token.Secret, HostId: id, Request: request})
		return err
	}
	stack.Refused(t, spend(0, "racer", []byte("junk")), connect.CodeInvalidArgument)
	stack.Refused(t, spend(0, "racer", make([]byte, 9<<10)), connect.CodeResourceExhausted)

	var (
		keys   [8]identity.Bundle
		errs   [len(keys)]error
		racing sync.WaitGroup
	)
	for i := range keys {
		keys[i].Key = stack.Must(identity.NewKey())(t)
		request := stack.Must(identity.Request(keys[i].Key))(t)
		racing.Go(func() { errs[i] = spend(i, fmt.Sprint("racer-", i), request) })
	}
	racing.Wait()
	winner := slices.Index(errs[:], nil)
	if winner < 0 {
		t.Fatal(errs)
	}
	id := fmt.Sprint("racer-", winner)
	for i, err := range errs {
		if i != winner {
			stack.Refused(t, err, connect.CodePermissionDenied, "already spent", id)
		}
	}

	// The winner has dropped its reply, and has only the key that `join` stores first.
	folder := t.TempDir()
	fails(t, c.join(t, token.Text(), id, folder), "already spent")
	stack.Check(t, os.WriteFile(folder+"/joining.key", stack.Must(keys[winner].Encode())(t), 0o600))
	fails(t, c.join(t, token.Text(), "renamed", folder), "already spent")
	for range 2 {
		succeeds(t, c.join(t, token.Text(), id, folder))
	}
	stack.Check(t, renew(t, read(t, folder), c.peers[0]))
	var left []string
	for _, file := range stack.Must(os.ReadDir(folder))(t) {
		left = append(left, fmt.Sprintf("%s %o", file.Name(), stack.Must(file.Info())(t).Mode()))
	}
	stack.Equal(t, "the folder", fmt.Sprint(left), "[egress-authority.pem 600 identity.pem 600]")

	brief := c.ok(t, "host", "token", "--ttl", "1s", "--host-id", "never")
	c.floodJoins(t)
	stack.Eventually(t, func() error {
		if result := c.join(t, brief, "tardy", t.TempDir()); !strings.Contains(result.Stderr, "has expired") {
			return fmt.Errorf("%+v", result)
		}
		return nil
	})
}

// floodJoins has strangers' joins stand still in the database, more of them than the API has connections.
func (c *cell) floodJoins(t *testing.T) {
	const strangers, atOnce = 32, 4
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	conn := stack.Must(pgx.Connect(ctx, c.database))(t)
	defer conn.Close(ctx)
	stack.Must(conn.Exec(ctx, "BEGIN; LOCK host_tokens"))(t)
	token, answers := identity.NewToken(read(t, c.dir+"/api").Root()), make(chan error, strangers)
	joins := joinv1connect.NewJoinServiceClient(client(t, c.peers[1], token.TLS()), rpc.BaseURL)
	for range strangers {
		go func() {
			_, err := joins.Join(ctx, &joinv1.JoinRequest{Secret: token.Secret, HostId: "stranger"})
			answers <- err
		}()
	}
	for range strangers - atOnce {
		stack.Refused(t, <-answers, connect.CodeUnavailable, "too many hosts")
	}
	stack.Must(c.Client.Sandboxes.ListSandboxes(ctx, &v1.ListSandboxesRequest{}))(t)
	stack.Must(conn.Exec(ctx, "ROLLBACK"))(t)
	for range atOnce {
		stack.Refused(t, <-answers, connect.CodeUnauthenticated)
	}
}

func (c *cell) testNames(t *testing.T, live string) {
	token, folder := c.ok(t, "host", "token"), t.TempDir()
	fails(t, c.join(t, token, live, folder), "belongs to a host that has joined")
	fails(t, c.join(t, token, "api", folder), "name of a service")
	fails(t, c.join(t, token, "a.b", folder), "--host-id")
	fails(t, c.join(t, token[:len(token)-1], "free", folder), "not a whole token")
	fails(t, c.join(t, token[:len(token)-64]+strings.Repeat("0", 64), "free", folder), "was not sent the token")
	fails(t, c.join(t, token, "free", c.dir+"/gate"), "the folder of gate")
	succeeds(t, c.join(t, token, "free", folder)) // No refusal has spent it.

	fails(t, c.join(t, c.ok(t, "host", "token", "--host-id", "bound"), "unbound", t.TempDir()), "is for the host bound")
}

func (c *cell) testAutoscaler(t *testing.T) {
	ctx, tenant := t.Context(), c.NewTenant(t)
	_, err := tenant.CreateKey(ctx, &v1.CreateKeyRequest{Role: "autoscaler"})
	stack.Refused(t, err, connect.CodePermissionDenied, "only an operator")
	key := stack.Must(c.Client.CreateKey(ctx, &v1.CreateKeyRequest{Role: "autoscaler"}))(t)
	scaler := c.ClientFor(t, key.GetKey())

	stack.Must(scaler.Fleet.ListHosts(ctx, &v1.ListHostsRequest{}))(t)
	token := func() string {
		return stack.Must(scaler.Fleet.CreateHostToken(ctx, &v1.CreateHostTokenRequest{Host: "scaled"}))(t).Token
	}
	succeeds(t, c.join(t, token(), "scaled", t.TempDir()))
	stack.Must(scaler.Fleet.RemoveHost(ctx, &v1.RemoveHostRequest{Host: "scaled"}))(t)
	_, err = scaler.Run(ctx, glovebox.SandboxOptions{}, glovebox.Command{Args: []string{"true"}})
	stack.Refused(t, err, connect.CodePermissionDenied)

	admin := c.ClientFor(t, stack.Must(c.Client.CreateKey(ctx, &v1.CreateKeyRequest{Role: "admin"}))(t).GetKey()) // Of the same tenant.
	_, err = admin.CreateKey(ctx, &v1.CreateKeyRequest{Role: "autoscaler"})
	stack.Refused(t, err, connect.CodePermissionDenied, "only an operator")
	_, err = admin.Keys.RevokeKey(ctx, &v1.RevokeKeyRequest{Id: key.Id})
	stack.Refused(t, err, connect.CodePermissionDenied, "only an operator")

	unspent := token()
	stack.Must(c.Client.Keys.RevokeKey(ctx, &v1.RevokeKeyRequest{Id: key.Id}))(t)
	fails(t, c.join(t, unspent, "scaled", t.TempDir()), "revoked")
	c.logged(t, "scaled", "host.token_created", "host.joined", "host.removed", "host.token_created")
}

func (c *cell) testRemoval(t *testing.T) {
	token, folder := c.ok(t, "host", "token"), t.TempDir()
	succeeds(t, c.join(t, token, "gone", folder))
	own := read(t, folder)
	open := client(t, c.peers[0], as(own, identity.API))
	stack.Refused(t, lease(t, open, "gone"), connect.CodeNotFound)
	var conns []*nats.Conn
	for member := range strings.SplitSeq(c.nats, ",") {
		conn := stack.Must(nats.Connect(member, bus.Secure(as(own, identity.NATS)), nats.NoReconnect(), nats.Timeout(time.Minute)))(t)
		defer conn.Close()
		conns = append(conns, conn)
	}

	fails(t, c.cli(t, "", "host", "remove", "never"), "no host has joined")
	for range 2 {
		c.ok(t, "host", "remove", "gone", "--json")
	}
	// That went to the other replica, and this connection was open before it.
	stack.Refused(t, lease(t, open, "gone"), connect.CodePermissionDenied, "was removed")
	stack.Eventually(t, func() error {
		if slices.ContainsFunc(conns, (*nats.Conn).IsConnected) {
			return errors.New("a NATS server still hears the host")
		}
		return nil
	})
	again := t.TempDir()
	stack.Check(t, os.WriteFile(again+"/joining.key", stack.Must(identity.Bundle{Key: own.Key}.Encode())(t), 0o600))
	fails(t, c.join(t, token, "gone", again), "was removed")

	stack.Check(t, renew(t, read(t, c.joined(t, "gone")), c.peers[1]))
	stack.Refused(t, renew(t, own, c.peers[1]), connect.CodePermissionDenied, "was removed")
	if _, err := nats.Connect(c.nats, bus.Secure(as(own, identity.NATS)), nats.Timeout(time.Minute)); !errors.Is(err, nats.ErrAuthorization) {
		t.Errorf("the name's last holder logs in to NATS: %v", err)
	}
	c.age(t, folder, 12*time.Hour)
	fails(t, c.egress(t, folder), "host gone was removed", "glovebox join")
	c.logged(t, "gone", "host.joined", "host.removed", "host.joined", "host.renewed")
}

func (c *cell) egress(t *testing.T, folder string, flags ...string) stack.Result {
	dir := stack.PublicDir(t)
	return c.cli(t, "", append([]string{"serve", "egress", "--identity", folder, "--api", c.peers[0], "--listen", "unix:" + dir + "/socket", "--data", dir}, flags...)...)
}

func (c *cell) testFolders(t *testing.T) {
	folder := c.joined(t, "stale")
	fails(t, c.egress(t, folder, "--host-id", "another"), "is of the host stale")
	fails(t, c.egress(t, folder, "--peer-ca", "ca.pem"), "not both")
	fails(t, c.egress(t, c.dir+"/api"), "cannot serve as egress")
	fails(t, c.egress(t, t.TempDir()), "has no identity.pem")
	for _, service := range []string{"gate", "nats"} {
		fails(t, c.cli(t, "", "serve", service, "--identity", folder), "cannot serve as "+service)
	}
	for _, service := range []string{"tools", "nats"} {
		fails(t, c.cli(t, "", "serve", service, "--peer-ca", "ca.pem"), "unknown flag")
	}
	fails(t, c.cli(t, "", "serve", "gate", "--nats", c.nats), "--nats needs --identity")
	c.age(t, folder, 25*time.Hour)
	fails(t, c.egress(t, folder), "certificate of host stale expired", "glovebox join")
}

func (c *cell) testLoss(t *testing.T, first string) {
	c.ok(t, "host", "cordon", first)
	for replica := range c.apis {
		c.restartAPI(t, replica, "--host-lease", "3s")
	}
	home := newHome(t)
	c.startHost(t, home, c.joined(t, home.HostID))
	var sandbox *glovebox.Sandbox
	stack.Eventually(t, func() (err error) { // On a slow machine so short a lease can lapse by itself.
		sandbox, err = c.Client.CreateSandbox(t.Context(), glovebox.SandboxOptions{Isolation: "process"})
		return err
	})

	c.ok(t, "host", "remove", home.HostID)
	fails(t, c.cli(t, "", "run", "--isolation", "process", "--", "true"))
	stack.Eventually(t, func() error {
		if info := stack.Must(sandbox.Info(t.Context()))(t); info.Ending != "lost" {
			return fmt.Errorf("the sandbox is %v", info)
		}
		_, err := c.FindHost(t, home.HostID)
		if err == nil {
			return errors.New("the host is listed")
		}
		return nil
	})
	newest := stack.Must(c.Client.Sandboxes.ListSandboxes(t.Context(), &v1.ListSandboxesRequest{State: "all"}))(t).Items[0]
	if newest.Id != sandbox.ID {
		t.Errorf("a sandbox was placed after the removal: %v", newest)
	}

	c.ok(t, "host", "remove", first)
	c.logged(t, first, "host.joined", "host.renewed", "host.renewed", "host.cordoned", "host.removed", "host.uncordoned")
}
