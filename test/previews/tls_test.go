package previews

import (
	"crypto/tls"
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/selfsigned"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestUnderTLSAndAcrossRestarts(t *testing.T) {
	t.Parallel()
	certificate, dir := selfsigned.New(t, "*.previews.example"), t.TempDir()
	stack.Check(t, os.WriteFile(dir+"/cert", certificate.PEM, 0o600))
	stack.Check(t, os.WriteFile(dir+"/key", certificate.KeyPEM, 0o600))
	instance := stack.Start(t, "--tls-cert", dir+"/cert", "--tls-key", dir+"/key", "--preview-domain", "previews.example", "--pool-min=-1")
	client := stack.Must(glovebox.New(glovebox.Options{URL: instance.URL, Key: instance.Key, HTTPClient: &http.Client{
		Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: certificate.Roots}},
	}}))(t)
	defer client.Close()
	s := site{t: t, client: client, admin: &stack.Tenant{Client: client}}.start(glovebox.SandboxOptions{})

	response, err := s.open(http.MethodGet, s.Url, opening, "")
	stack.Check(t, err)
	stack.Check(t, response.Body.Close())
	cookie := response.Cookies()[0]
	stack.Contains(t, response.Proto+s.Origin+cookie.String(), "HTTP/2.0https://5173-", ".previews.example:", "__Host-glovebox-preview=", "Secure")
	s.do(http.MethodPost, s.Origin, header{"Cookie": cookie.Name + "=" + cookie.Value}, strings.Repeat("x", 4<<20)).want(t, http.StatusOK)
	// Another preview's script could have set this one.
	s.do(http.MethodGet, s.Origin, header{"Cookie": "glovebox-preview=" + cookie.Value}, "").want(t, http.StatusUnauthorized)
	stack.Check(t, stack.Must(s.sandbox.Dial(s.ctx, port))(t).Close())

	for _, service := range []string{"hostagent", "api"} {
		events := s.events()
		instance.Kill(t, service)
		if _, err := io.ReadAll(events); err == nil {
			t.Errorf("without the %s, a stream seemed to end well", service)
		}
		s.get("/").want(t, http.StatusOK)
		wantEcho(t, stack.Must(s.socket("", s.token()))(t))
	}
}
