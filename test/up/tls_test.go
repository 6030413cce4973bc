package up

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/test/stack"
)

// newIdentity writes a self-signed certificate for 127.0.0.1, and its key, where only root can read them.
func newIdentity(t *testing.T) (certFile, keyFile string) {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		NotAfter:    time.Now().Add(time.Hour),
		DNSNames:    []string{"localhost"},
		IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth},
	}
	template.Subject.CommonName = rand.Text()
	certDER, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	certFile, keyFile = filepath.Join(t.TempDir(), "cert.pem"), filepath.Join(t.TempDir(), "key.pem")
	must(t, os.WriteFile(certFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}), 0o600))
	must(t, os.WriteFile(keyFile, pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER}), 0o600))
	return certFile, keyFile
}

func TestTLS(t *testing.T) {
	cert, key := newIdentity(t)
	s := stack.Start(t, "--tls-cert", cert, "--tls-key", key)
	if !strings.HasPrefix(s.URL, "https://127.0.0.1:") {
		t.Fatalf("the URL is %s", s.URL)
	}
	run := func(env ...string) stack.Result {
		cmd := s.Command(t, "run", "--isolation", "process", "--", "true")
		cmd.Env = append(cmd.Env, env...)
		return stack.Run(t, cmd)
	}
	succeeds(t, run("SSL_CERT_FILE="+cert))
	fails(t, run(), "certificate")
	// The tool layer serves the same certificate, and reaches the API behind it.
	list := s.Command(t, "pack", "list")
	list.Env = append(list.Env, "SSL_CERT_FILE="+cert)
	stack.Contains(t, s.ToolsURL+succeeds(t, stack.Run(t, list)), "https://127.0.0.1:", "python.run")
	consoleListsPacks(t, s, cert)
	if plain := run("GLOVEBOX_URL=" + strings.Replace(s.URL, "https", "http", 1)); plain.Code == 0 {
		t.Error("the port also serves plain HTTP")
	}
}

// consoleListsPacks signs in as a browser does, and calls the tool layer through the API.
func consoleListsPacks(t *testing.T, s *stack.Stack, certFile string) {
	t.Helper()
	authority, err := os.ReadFile(certFile)
	must(t, err)
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(authority)
	jar, err := cookiejar.New(nil)
	must(t, err)
	client := &http.Client{Jar: jar, Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, ForceAttemptHTTP2: true}}
	defer client.CloseIdleConnections()
	post := func(path, body, header, value string) (reply struct{ URL, Proof string }, whole string) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL+path, strings.NewReader(body))
		must(t, err)
		request.Header = http.Header{"Content-Type": {"application/json"}, header: {value}}
		response, err := client.Do(request)
		must(t, err)
		defer response.Body.Close()
		text, err := io.ReadAll(response.Body)
		must(t, errors.Join(err, json.Unmarshal(text, &reply)))
		return reply, response.Header.Get("Set-Cookie") + string(text)
	}
	link, _ := post("/v1/console-links", "{}", "Authorization", "Bearer "+s.Key)
	token := strings.TrimPrefix(link.URL, s.URL+"/console/_/signin#token=")
	session, whole := post("/console/_/auth/redeem", `{"token": "`+token+`"}`, "Origin", s.URL)
	stack.Contains(t, whole, "__Host-glovebox-console-", "Secure")
	_, whole = post("/glovebox.tools.v1.PackService/ListPacks", "{}", "Glovebox-Console", session.Proof)
	stack.Contains(t, whole, "python.run")
}

func TestAnOpenPortWithoutTLSGetsAWarning(t *testing.T) {
	s := stack.Prepare(t)
	// In a network namespace of its own, the open port is open to nobody. With
	// no URL of a database, the service gives up right after the warning.
	cmd := exec.CommandContext(t.Context(), s.Bin, "serve", "api", "--data", t.TempDir(), "--listen", "0.0.0.0:0",
		"--scheduler", "unix:"+s.DataPath("none"), "--gate", "unix:"+s.DataPath("none"), "--ledger", "unix:"+s.DataPath("none"))
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
	cmd.Env = []string{"GLOVEBOX_NATS_URL=nats://127.0.0.1:1", "GLOVEBOX_DATABASE_URL=postgres:///api?port=none"}
	fails(t, stack.Run(t, cmd), "without TLS")
}
