// Package vault keeps values in HashiCorp Vault's KV version 2, and leases its dynamic credentials.
//
// It logs in by AppRole. The address is the operator's, so no address guard applies.
package vault

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"time"

	"github.com/hashicorp/vault/api"

	"github.com/glovebox-dev/glovebox/internal/secretstore"
)

// Config says which Vault to use, and how.
type Config struct {
	// Address is an https URL, or an http one on loopback.
	Address string
	// Mount is the KV mount, which is named for the layer.
	Mount string
	// Service names the holder of the login in messages, as in "the API".
	Service string
	// Roots are the authorities that Vault's certificate is checked against. Nil means the system's.
	Roots            *x509.CertPool
	RoleID, SecretID secretstore.Value
	// LeasePaths are the starts of the paths that a tenant may lease from, each with `{tenant}` for its name.
	LeasePaths []string
}

// Vault is a [secretstore.Store] that also issues credentials. [Vault.Run] keeps it logged in.
type Vault struct {
	config    Config
	anonymous *api.Client
	transport *http.Transport

	login atomic.Pointer[login]
	// turn is held to log in, and guards the two fields below it.
	turn    chan struct{}
	failure error
	retryAt time.Time
}

// New checks config. It makes no call.
func New(config Config) (*Vault, error) {
	if err := errors.Join(checkAddress(config.Address), checkLeasePaths(config.LeasePaths)); err != nil {
		return nil, err
	}
	transport := &http.Transport{
		TLSClientConfig:   &tls.Config{RootCAs: config.Roots, MinVersion: tls.VersionTLS12},
		ForceAttemptHTTP2: true, MaxIdleConnsPerHost: 16, IdleConnTimeout: time.Minute,
		// Every call shares one connection, so a dead one has to be noticed.
		HTTP2: &http.HTTP2Config{SendPingTimeout: 10 * time.Second, PingTimeout: 5 * time.Second},
	}
	// The library itself follows a standby's one redirect. It retries nothing: a caller is waiting.
	client, err := api.NewClient(&api.Config{Address: config.Address, HttpClient: &http.Client{
		Transport: transport, CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}})
	if err != nil {
		return nil, fmt.Errorf("prepare Vault's client: %w", err)
	}
	client.ClearToken()
	return &Vault{config: config, anonymous: client, transport: transport, turn: make(chan struct{}, 1)}, nil
}

func checkAddress(text string) error {
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || address.User != nil {
		return errors.New("the address of Vault must be a URL without a login, such as https://vault.example:8200")
	}
	local := address.Hostname() == "localhost" || net.ParseIP(address.Hostname()).IsLoopback()
	if address.Scheme != "https" && (address.Scheme != "http" || !local) {
		return errors.New("the address of Vault must be https, unless it is on loopback")
	}
	return nil
}

// explain gives an error a reason that says nothing of the operator's network.
func (v *Vault) explain(err error) error {
	if _, explained := errors.AsType[*secretstore.Failure](err); err == nil || explained {
		return err
	}
	reason := "Vault cannot be reached"
	switch code := status(err); {
	case errors.Is(err, context.DeadlineExceeded):
		reason = "Vault did not answer in time"
	case code == http.StatusServiceUnavailable:
		reason = "Vault is sealed or not ready"
	case code == http.StatusForbidden:
		reason = "Vault's policy does not let " + v.config.Service + " use that path"
	case code != 0:
		reason = fmt.Sprintf("Vault answered %d; %s's log says why", code, v.config.Service)
	}
	if refusal, ok := errors.AsType[*api.ResponseError](err); ok {
		err = &answer{refusal}
	}
	return &secretstore.Failure{Reason: reason, Cause: err}
}

// answer puts Vault's refusal on one line. It leaves out a body that is not Vault's, which may echo the request.
type answer struct{ refusal *api.ResponseError }

func (a *answer) Unwrap() error { return a.refusal }

func (a *answer) Error() string {
	text := fmt.Sprintf("%s %s: %d", a.refusal.HTTPMethod, a.refusal.URL, a.refusal.StatusCode)
	if a.refusal.RawError {
		return text
	}
	return text + " " + strings.Join(strings.Fields(strings.Join(a.refusal.Errors, "; ")), " ")
}

// status is that of Vault's refusal, or 0.
func status(err error) int {
	if refusal, ok := errors.AsType[*api.ResponseError](err); ok {
		return refusal.StatusCode
	}
	return 0
}
