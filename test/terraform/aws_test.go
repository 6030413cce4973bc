//go:build linux

package terraform

import (
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// addresses are the machines' and the balancers', and each name with `.example` is in every machine's /etc/hosts.
var addresses = map[string]string{
	"api": "127.0.1.1", "scheduler": "127.0.1.2", "gate": "127.0.1.3", "ledger": "127.0.1.4", "tools": "127.0.1.5",
	"nats-1": "127.0.1.6", "nats-2": "127.0.1.7", "nats-3": "127.0.1.8", "setup": "127.0.1.9", "scaler": "127.0.1.10", "host-shared": "127.0.1.11",
	"api-balancer": "127.0.2.1", "tools-balancer": "127.0.2.2", "control-balancer": "127.0.2.3", "database": "127.0.2.4",
}

// An account stands in for AWS. Its folder holds what testdata/bin/aws serves, and the machines' disks.
type account struct{ dir, metadataURL, s3URL string }

func newAccount(t *testing.T) *account {
	a := &account{dir: stack.PublicDir(t)}
	stack.Check(t, syscall.Mount("tmpfs", a.dir, "tmpfs", 0, "mode=0755"))
	t.Cleanup(func() { stack.Check(t, syscall.Unmount(a.dir, syscall.MNT_DETACH)) })
	stack.Check(t, os.CopyFS(a.path("bin"), os.DirFS("testdata/bin")))
	stack.Check(t, os.CopyFS(a.path("units"), os.DirFS("../../deploy/systemd")))
	// The services' users may have no way into the checkout.
	stack.Check(t, os.Mkdir(a.path("glovebox"), 0o755))
	stack.Check(t, syscall.Mount(os.Getenv("GLOVEBOX_TEST_BIN"), a.path("glovebox"), "", syscall.MS_BIND, ""))

	output(t, exec.Command("openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-subj", "/CN=account",
		"-addext", "subjectAltName=DNS:database.example,DNS:api-balancer.example,DNS:tools-balancer.example,IP:"+addresses["api-balancer"],
		"-keyout", a.path("tls.key"), "-out", a.path("tls.pem")))
	a.startBalancers(t)
	a.startS3(t)
	a.startDatabase(t)
	return a
}

func (a *account) path(name string) string { return filepath.Join(a.dir, name) }

// command runs a program that sees the stand-ins, and nothing of this machine's settings.
func (a *account) command(program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Env = []string{
		"PATH=" + strings.Join([]string{a.path("bin"), a.path("glovebox"), postgresFolder(), "/usr/sbin:/usr/bin:/sbin:/bin"}, ":"),
		"ACCOUNT=" + a.dir, "SSL_CERT_FILE=" + a.path("tls.pem"), "AWS_EC2_METADATA_SERVICE_ENDPOINT=" + a.metadataURL,
		"GLOVEBOX_CACHE=" + os.Getenv("GLOVEBOX_CACHE"), "RETRY_SECONDS=0.25",
	}
	return cmd
}

func (a *account) startBalancers(t *testing.T) {
	for port, service := range map[string]string{"7583": "api", "7584": "gate", "7585": "ledger"} {
		listener, err := net.Listen("tcp", addresses["control-balancer"]+":"+port)
		stack.Check(t, err)
		balance(t, listener, func(net.Conn) (net.Conn, error) { return net.Dial("tcp", addresses[service]+":"+port) })
	}
	certificate, err := tls.LoadX509KeyPair(a.path("tls.pem"), a.path("tls.key"))
	stack.Check(t, err)
	for port, service := range map[string]string{"7580": "api", "7590": "tools"} {
		listener, err := tls.Listen("tcp", addresses[service+"-balancer"]+":443", &tls.Config{Certificates: []tls.Certificate{certificate}, NextProtos: []string{"h2", "http/1.1"}})
		stack.Check(t, err)
		balance(t, listener, func(conn net.Conn) (net.Conn, error) {
			client := conn.(*tls.Conn)
			if err := client.Handshake(); err != nil {
				return nil, err
			}
			protocols := strings.Fields(client.ConnectionState().NegotiatedProtocol)
			return tls.Dial("tcp", addresses[service]+":"+port, &tls.Config{InsecureSkipVerify: true, NextProtos: protocols})
		})
	}
}

func balance(t *testing.T, listener net.Listener, dial func(client net.Conn) (net.Conn, error)) {
	t.Cleanup(func() { _ = listener.Close() })
	pass := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go func() {
				defer client.Close()
				if target, err := dial(client); err == nil {
					go pass(target, client)
					pass(client, target)
				}
			}()
		}
	}()
}

// startS3 serves empty buckets to the role whose key its metadata service gives out, by IMDSv2 alone.
func (a *account) startS3(t *testing.T) {
	metadata := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		const roles, ttl = "/latest/meta-data/iam/security-credentials/", "X-Aws-Ec2-Metadata-Token-Ttl-Seconds"
		switch {
		case r.Method == http.MethodPut:
			w.Header().Set(ttl, r.Header.Get(ttl))
			fmt.Fprint(w, "v2")
		case r.Header.Get("X-Aws-Ec2-Metadata-Token") != "v2":
			w.WriteHeader(http.StatusUnauthorized)
		case r.URL.Path == roles:
			fmt.Fprint(w, "api")
		case r.URL.Path == roles+"api":
			_ = json.NewEncoder(w).Encode(map[string]any{
				"Code": "Success", "AccessKeyId": "ROLE", "SecretAccessKey": "secret", "Token": "session", "Expiration": time.Now().Add(time.Hour),
			})
		}
	}))
	t.Cleanup(metadata.Close)
	s3 := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("X-Amz-Security-Token") != "session" || !strings.Contains(r.Header.Get("Authorization"), "Credential=ROLE/") {
			t.Errorf("%s %s was not signed as the machine's role", r.Method, r.URL)
			w.WriteHeader(http.StatusForbidden)
		}
	}))
	t.Cleanup(s3.Close)
	a.metadataURL, a.s3URL = metadata.URL, s3.URL
}

func postgresFolder() string {
	found, _ := filepath.Glob("/usr/lib/postgresql/*/bin")
	if len(found) == 0 {
		return "/usr/bin"
	}
	return found[len(found)-1]
}

// startDatabase starts one server for both instances. As in RDS, it needs TLS, and an owner is no superuser.
func (a *account) startDatabase(t *testing.T) {
	const password = `an:owner's@pass/word#`
	output(t, a.command("bash", "-ec", `cd "$ACCOUNT"
		install -d -o nobody -m 0700 postgres
		as_nobody() { setpriv --reuid nobody "$@"; }
		as_nobody initdb --no-sync --no-locale --encoding UTF8 --username root postgres
		install -o nobody -m 0600 tls.key tls.pem postgres
		printf 'local all root trust\nhostssl all all all scram-sha-256\n' >postgres/pg_hba.conf
		as_nobody pg_ctl start -D postgres -l postgres/log -t 120 \
			-o "-h $1 -k $ACCOUNT/postgres -l -c ssl_cert_file=tls.pem -c ssl_key_file=tls.key -c max_connections=300"
		for owner in control_owner ledger_owner; do
			psql -h "$ACCOUNT/postgres" postgres -v ON_ERROR_STOP=1 -v "password=$2" <<<"CREATE ROLE $owner LOGIN CREATEROLE CREATEDB PASSWORD :'password'"
		done`, "-", addresses["database"], password))
	t.Cleanup(func() {
		output(t, a.command("setpriv", "--reuid", "nobody", "pg_ctl", "stop", "-m", "immediate", "-D", a.path("postgres")))
	})
	for _, owner := range []string{"control_owner", "ledger_owner"} {
		write(t, a.path("secrets/"+owner), fmt.Sprintf(`{"username": %q, "password": %q}`, owner, password))
	}
}
