// Package target reads a request that a person asks about.
package target

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/hostname"
	"github.com/glovebox-dev/glovebox/internal/policy"
)

// Target is a request or a connection, as a sandbox would make it. No field is a pattern.
type Target struct {
	// Protocol is https, http, passthrough or tcp.
	Protocol, Host string
	Port           uint16
	// Method, Path and Query are as sent, and empty for a connection.
	Method, Path, Query string
	Upgrade             bool
}

// Opaque reports whether it is a connection that egress does not inspect.
func (t Target) Opaque() bool { return t.Protocol == "tcp" || t.Protocol == "passthrough" }

// Filled returns t with the defaults for what is unset.
func (t Target) Filled() Target {
	if t.Protocol == "" && t.Port == 80 || t.Protocol == "http" {
		t.Protocol, t.Port = "http", cmp.Or(t.Port, 80)
	}
	t.Protocol, t.Port = cmp.Or(t.Protocol, "https"), cmp.Or(t.Port, 443)
	if t.Opaque() {
		t.Method, t.Path = "", ""
	} else {
		t.Method, t.Path = cmp.Or(t.Method, http.MethodGet), cmp.Or(t.Path, "/")
	}
	return t
}

var protocols = map[string]string{"https": "https", "wss": "https", "http": "http", "ws": "http", "tcp": "tcp", "passthrough": "passthrough"}

// Parse reads a URL, whose scheme is https if it has none. The path stays as it is written, but for
// the spaces that any client escapes: a malformed one is for egress to refuse. Errors never repeat a login.
func Parse(method, written string) (Target, error) {
	written, _, _ = strings.Cut(strings.TrimSpace(written), "#")
	written, query, _ := strings.Cut(written, "?")
	scheme, rest, found := strings.Cut(written, "://")
	if !found || strings.Contains(scheme, "/") {
		scheme, rest = "https", written
	}
	scheme = strings.ToLower(scheme)
	address, path, _ := strings.Cut(rest, "/")
	t := Target{
		Protocol: protocols[scheme], Upgrade: strings.HasPrefix(scheme, "ws"),
		Method: strings.ToUpper(strings.TrimSpace(method)), Path: "/" + strings.ReplaceAll(path, " ", "%20"), Query: query,
	}
	if t.Protocol == "" {
		return t, errors.New("must start with https://, http://, wss://, ws://, tcp:// or passthrough://")
	}
	if err := t.setAddress(address[strings.LastIndexByte(address, '@')+1:]); err != nil {
		return t, err
	}
	switch _, isMethod := policy.NormalMethod(t.Method); {
	case t.Protocol == "tcp" && t.Port == 0:
		return t, errors.New("needs a port, as in tcp://db.corp.example:5432")
	case t.Opaque() && (path != "" || query != "" || t.Method != ""):
		return t, fmt.Errorf("is a %s connection, which has no method, path or query", t.Protocol)
	case t.Method != "" && !isMethod:
		return t, fmt.Errorf("comes with %+.40q, which is not an HTTP method", t.Method)
	}
	return t.Filled(), nil
}

// setAddress keeps an IP address, which egress has a refusal for.
func (t *Target) setAddress(address string) error {
	host, port, err := net.SplitHostPort(address)
	if err != nil {
		host = address
	} else if number, err := strconv.ParseUint(port, 10, 16); err != nil || number == 0 {
		return errors.New("has a port that is not a number from 1 to 65535")
	} else {
		t.Port = uint16(number)
	}
	switch t.Host, err = hostname.Normal(host); {
	case errors.Is(err, hostname.ErrAddress):
		t.Host = strings.Trim(host, "[]")
	case err != nil || strings.HasPrefix(t.Host, "*"):
		return errors.New("must name one host, as in https://api.shop.example/v1/items")
	}
	return nil
}
