package broker

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"github.com/glovebox-dev/glovebox/internal/bus"
	"github.com/glovebox-dev/glovebox/internal/identity"
	"github.com/glovebox-dev/glovebox/internal/rpc"
)

const patience = time.Minute

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

type cell struct{ root, hosts identity.Bundle }

func newCell() cell {
	root := must(identity.NewRoot(must(identity.NewKey()), time.Now()))
	return cell{root, must(root.NewHostAuthority(time.Now()))}
}

func (c cell) service(name identity.Name) identity.Bundle {
	return must(c.root.NewService(name, time.Now()))
}

func (c cell) host(id string, life time.Duration) identity.Bundle {
	key := must(identity.NewKey())
	signed := must(c.hosts.SignHost(identity.Holder{Name: identity.Host(id), JoinID: id}, &key.PublicKey, time.Now(), life))
	return identity.Bundle{Key: key, Chain: signed.Chain}
}

// start returns the address for clients.
func (c cell) start(t *testing.T, m Member) string {
	m.Name, m.Dir, m.Listen, m.TLS = "one", t.TempDir(), "127.0.0.1:0", identity.New(c.service(identity.NATS)).TLS()
	ctx, cancel := context.WithCancel(context.Background())
	ready, ended := make(chan string, 1), make(chan error, 1)
	go func() { ended <- m.Run(ctx, func(address string) { ready <- address }) }()
	select {
	case address := <-ready:
		t.Cleanup(func() { cancel(); <-ended })
		return address
	case err := <-ended:
		cancel()
		t.Fatal(err)
		return ""
	}
}

func login(own *identity.Identity) nats.Option {
	return bus.Secure(rpc.Toward(own.TLS(), identity.NATS))
}

func quiet(*nats.Conn, *nats.Subscription, error) {}

func checkHostsSubjects(t *testing.T, c cell, address string) {
	allowed := func(act func(*nats.Conn) error) bool {
		conn := must(nats.Connect(address, login(identity.New(c.host("mine", time.Hour))), nats.ErrorHandler(quiet), nats.Timeout(patience)))
		defer conn.Close()
		must(0, errors.Join(act(conn), conn.Flush()))
		return !errors.Is(conn.LastError(), nats.ErrPermissionViolation)
	}
	confirmed := func(source string) string { return bus.FromLedger(source) + ".reply" }
	for subject, want := range map[string]string{
		bus.Heartbeat("mine"): "publish", bus.ToLedger(bus.SourceHost("mine")): "publish",
		bus.RollCall: "subscribe", confirmed(bus.SourceHost("mine")): "subscribe",
		bus.Heartbeat("other"): "", bus.ToLedger(bus.SourceHost("other")): "", confirmed(bus.SourceHost("other")): "", confirmed(bus.SourceHost("*")): "",
		bus.ToLedger(bus.SourceAPI): "", bus.TenantEvents("default"): "", bus.Removals: "", "$JS.API.INFO": "", "$SYS.REQ.SERVER.PING": "", "_INBOX.a": "", ">": "",
	} {
		publishes := allowed(func(conn *nats.Conn) error { return conn.Publish(subject, nil) })
		subscribes := allowed(func(conn *nats.Conn) error {
			_, err := conn.SubscribeSync(subject)
			return err
		})
		if publishes != (want == "publish") || subscribes != (want == "subscribe") {
			t.Errorf("%s: publishes %v, subscribes %v", subject, publishes, subscribes)
		}
	}
}

func TestAMemberGivesAHostOnlyItsOwnSubjects(t *testing.T) {
	c := newCell()
	address := c.start(t, Member{})
	checkHostsSubjects(t, c, address)

	anonymous := identity.NewToken(c.root.Root()).TLS()
	anonymous.VerifyConnection = nil
	foreign := rpc.Toward(identity.New(newCell().service(identity.API)).TLS(), identity.NATS)
	foreign.RootCAs = identity.New(c.root).TLS().RootCAs
	for name, option := range map[string]nats.Option{
		"no certificate": bus.Secure(anonymous), "another cell's": bus.Secure(foreign),
		"a member's": login(identity.New(c.service(identity.NATS))), "an unknown name": login(identity.New(c.service(identity.Service("hostagent")))),
	} {
		if conn, err := nats.Connect(address, option); err == nil {
			conn.Close()
			t.Errorf("%s logs in", name)
		}
	}
}

func TestOneHostCannotTakeAMembersConnections(t *testing.T) {
	c := newCell()
	address := c.start(t, Member{})
	connect := func(id string) (*nats.Conn, error) {
		conn, err := nats.Connect(address, login(identity.New(c.host(id, time.Hour))), nats.NoReconnect(), nats.Timeout(patience))
		if err == nil {
			t.Cleanup(conn.Close)
		}
		return conn, err
	}
	first := must(connect("greedy"))
	var err error
	for held := 1; err == nil && held < 2*hostConnections; held++ {
		_, err = connect("greedy")
	}
	if !errors.Is(err, nats.ErrAuthorization) {
		t.Fatalf("the last login got %v", err)
	}
	must(connect("other"))
	first.Close()
	for began := time.Now(); err != nil; _, err = connect("greedy") {
		if time.Since(began) > patience {
			t.Fatalf("a closed connection still counts: %v", err)
		}
	}
}

func TestOnlyAMemberMakesARoute(t *testing.T) {
	c, address := newCell(), fmt.Sprintf("127.%d.%d.1:6222", 1+rand.N(250), rand.N(250))
	c.start(t, Member{ClusterListen: address, Routes: []string{address}})
	for name, own := range map[string]identity.Bundle{"member": c.service(identity.NATS), "API": c.service(identity.API), "host": c.host("nats", time.Hour)} {
		conn := must(tls.Dial("tcp", address, rpc.Toward(identity.New(own).TLS(), identity.NATS)))
		must(0, conn.SetDeadline(time.Now().Add(patience)))
		_, err := conn.Read(make([]byte, 1)) // A route is greeted, or pinged.
		if _ = conn.Close(); (err == nil) != (name == "member") || errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("%s: %v", name, err)
		}
	}
}

func TestALoginEndsWithItsCertificateAndGoesOnWithTheNext(t *testing.T) {
	c := newCell()
	address, back := c.start(t, Member{}), make(chan struct{}, 1)
	own, began := identity.New(c.host("mine", time.Hour)), time.Now()
	var conn *nats.Conn
	for conn == nil { // A slow machine can miss so short a life.
		own.Replace(c.host("mine", 2*time.Second))
		var err error
		conn, err = bus.Connect(address, "test", login(own), nats.ErrorHandler(quiet), nats.ReconnectHandler(func(*nats.Conn) { back <- struct{}{} }))
		if time.Since(began) > patience {
			t.Fatal(err)
		}
	}
	defer conn.Close()
	own.Replace(c.host("mine", time.Hour))
	select {
	case <-back:
	case <-time.After(patience):
		t.Fatalf("the connection is %v, and has not been made anew", conn.Status())
	}
}

func TestTheManualsSettingsForAStockServerWork(t *testing.T) {
	c, dir := newCell(), t.TempDir()
	must(0, c.service(identity.NATS).Write(filepath.Join(dir, identity.File)))
	_, settings, _ := strings.Cut(string(must(os.ReadFile("../../../docs/cluster.md"))), "```conf\n")
	settings, _, _ = strings.Cut(settings, "```")
	must(0, os.WriteFile(dir+"/nats.conf", []byte(strings.NewReplacer("/etc/nats", dir, "host-1", "mine").Replace(settings)), 0o600))
	options := must(server.ProcessConfigFile(dir + "/nats.conf"))
	options.Host, options.Port, options.StoreDir, options.TLSTimeout = "127.0.0.1", server.RANDOM_PORT, dir, loginSeconds
	s := must(start(options, nil))
	defer stop(s)
	checkHostsSubjects(t, c, s.Addr().String())
}
