package netguard

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"testing"
)

// public is never dialed for real.
const public = "11.22.33.44"

// offline resolves every name to the addresses, and notes what it would have dialed.
func offline(addresses ...string) (*Dialer, *[]string) {
	var dialed []string
	return &Dialer{
		Lookup: func(context.Context, string) (all []netip.Addr, _ error) {
			for _, address := range addresses {
				all = append(all, netip.MustParseAddr(address))
			}
			return all, nil
		},
		Connect: func(_ context.Context, address string) (net.Conn, error) {
			dialed = append(dialed, address)
			conn, _ := net.Pipe()
			return conn, nil
		},
	}, &dialed
}

func TestGuardedAddressesAreNeverDialed(t *testing.T) {
	for kind, addresses := range map[string]string{
		"loopback":   "127.0.0.1 127.9.9.9 0.0.0.0 ::1 :: ::ffff:127.0.0.1 64:ff9b::7f00:1 2002:7f00:1::",
		"private":    "10.0.0.1 172.31.0.1 192.168.1.1 100.64.0.1 198.19.0.1 fd12::1 ::ffff:10.0.0.1 64:ff9b::a00:1",
		"link-local": "169.254.170.2 fe80::1 fe80::1%eth0",
		"metadata":   "169.254.169.254 ::ffff:169.254.169.254 2002:a9fe:a9fe:: fd00:ec2::254 100.100.100.200 168.63.129.16",
		"reserved":   "224.0.0.1 255.255.255.255 192.0.0.192 ff02::1 ::10.0.0.1 ::ffff:0:a00:1 64:ff9b:1::1 2001::1 fec0::1",
	} {
		for address := range strings.FieldsSeq(addresses) {
			for _, reach := range []Reach{Public, Private} {
				d, dialed := offline(public, address)
				_, err := d.Dial(t.Context(), Target{Host: "shop.example", Port: 443, Reach: reach})
				if refusal, refused := errors.AsType[*GuardedError](err); kind == private && reach == Private {
					if err != nil {
						t.Errorf("a mirror at %s: %v", address, err)
					}
				} else if !refused || refusal.Kind != kind || len(*dialed) > 0 {
					t.Errorf("%s: got %v after dialing %v, want %s", address, err, *dialed, kind)
				}
			}
		}
	}
}

func TestARouteServesOneTenantAndPort(t *testing.T) {
	d, dialed := offline("10.0.0.7")
	route, err := ParseRoute("Git.corp.example:443=10.0.0.7:8443@acme")
	if d.Routes = []Route{route}; err != nil {
		t.Fatal(err)
	}
	for to, routed := range map[Target]bool{
		{"acme", "git.corp.example", 443, Public}: true, {"rival", "git.corp.example", 443, Public}: false, {"acme", "git.corp.example", 22, Public}: false,
	} {
		if _, err := d.Dial(t.Context(), to); (err == nil) != routed {
			t.Errorf("%v: %v", to, err)
		}
	}
	if !slices.Equal(*dialed, []string{"10.0.0.7:8443"}) {
		t.Errorf("dialed %v", *dialed)
	}
}

func TestTheProxyGetsItsLoginAndTheCheckedAddress(t *testing.T) {
	for _, c := range []struct {
		address, password string
		resolves          bool
		want              string
	}{
		{public, "right", false, "proxy.example:3128 CONNECT " + public + ":443"},
		{"10.0.0.7", "right", true, "proxy.example:3128 CONNECT shop.example:443"},
		{"10.0.0.7", "right", false, "shop.example resolves to a private address"},
		{public, "wrong", false, "the operator's proxy answered 407"},
	} {
		d, _ := offline(c.address)
		d.Proxy, d.ProxyResolves = &url.URL{Scheme: "http", Host: "proxy.example:3128", User: url.UserPassword("ops", c.password)}, c.resolves
		d.Connect = func(_ context.Context, address string) (net.Conn, error) {
			conn, proxy := net.Pipe()
			go func() {
				defer proxy.Close()
				if r, err := http.ReadRequest(bufio.NewReader(proxy)); err != nil || r.Header.Get("Proxy-Authorization") != "Basic b3BzOnJpZ2h0" {
					_, _ = io.WriteString(proxy, "HTTP/1.1 407 Who\r\n\r\n")
				} else {
					_, _ = io.WriteString(proxy, "HTTP/1.1 200 OK\r\n\r\n"+address+" "+r.Method+" "+r.RequestURI)
				}
			}()
			return conn, nil
		}
		var got []byte
		if conn, err := d.Dial(t.Context(), Target{Host: "shop.example", Port: 443}); err != nil {
			got = []byte(Explain(err))
		} else {
			got, _ = io.ReadAll(conn)
		}
		if !strings.HasPrefix(string(got), c.want) {
			t.Errorf("got %q, want %q", got, c.want)
		}
	}
}
