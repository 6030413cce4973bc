package netguard

import (
	"cmp"
	"fmt"
	"net"
	"strconv"
	"strings"
)

// Route sends one tenant's connections to a host and port to an address that the operator chose, past the guard.
type Route struct {
	Tenant, Host string
	Port         uint16
	// To is HOST:PORT.
	To string
}

// ParseRoute reads HOST:PORT=ADDR:PORT[@TENANT].
func ParseRoute(text string) (Route, error) {
	rest, tenant, named := strings.Cut(text, "@")
	from, to, _ := strings.Cut(rest, "=")
	host, port, fromOK := splitAddress(from)
	_, _, toOK := splitAddress(to)
	if !fromOK || !toOK || strings.ContainsAny(host, "*/:") || named && tenant == "" {
		return Route{}, fmt.Errorf("%q is not HOST:PORT=ADDR:PORT[@TENANT], such as git.corp.example:443=10.0.0.7:8443", text)
	}
	return Route{Tenant: cmp.Or(tenant, "default"), Host: strings.TrimSuffix(strings.ToLower(host), "."), Port: port, To: to}, nil
}

func splitAddress(address string) (host string, port uint16, ok bool) {
	host, digits, err := net.SplitHostPort(address)
	number, _ := strconv.ParseUint(digits, 10, 16)
	return host, uint16(number), err == nil && host != "" && strconv.FormatUint(number, 10) == digits && number > 0
}
