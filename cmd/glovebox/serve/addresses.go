package serve

import (
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
)

var portName = regexp.MustCompile(`^([A-Za-z][A-Za-z0-9-]*)?$`)

// CheckListen judges the form of a TCP address to listen on, if one is given. fd:N has that form too.
func CheckListen(flag, address string) error {
	_, port, err := net.SplitHostPort(address)
	if _, portErr := strconv.ParseUint(port, 10, 16); address != "" && (err != nil || portErr != nil && !portName.MatchString(port)) {
		return fmt.Errorf("%s: %q is not HOST:PORT", flag, address)
	}
	return nil
}

// checkPrivateListen also takes a Unix socket.
func checkPrivateListen(flag, address string) error {
	if strings.HasPrefix(address, "unix:") {
		return nil
	}
	return CheckListen(flag, address)
}

// checkDialable judges the form of peers' addresses.
func checkDialable(flag string, addresses ...string) error {
	for _, address := range addresses {
		host, _, err := net.SplitHostPort(address)
		if !strings.HasPrefix(address, "unix:") && (err != nil || host == "" || strings.Contains(address, " ") || net.ParseIP(host).IsUnspecified()) {
			return errUndialable(flag)
		}
	}
	return nil
}

func errUndialable(flag string) error {
	return fmt.Errorf("pass %s with unix:PATH, or a HOST:PORT that can be dialed", flag)
}

// needPeers refuses, before the first call would, a list of replicas that is empty or that this process cannot call.
func needPeers(flag string, addresses []string, peerTLS *tls.Config) error {
	if len(addresses) == 0 {
		return errUndialable(flag)
	}
	for _, address := range addresses {
		if peerTLS == nil && !strings.HasPrefix(address, "unix:") {
			return fmt.Errorf("%s is a TCP address, which needs --peer-cert, --peer-key and --peer-ca, or --identity", flag)
		}
	}
	return checkDialable(flag, addresses...)
}

func checkHostPorts(flag string, addresses []string) (all error) {
	for _, address := range addresses {
		host, port, err := net.SplitHostPort(address)
		if number, portErr := strconv.ParseUint(port, 10, 16); err != nil || portErr != nil || host == "" || number == 0 {
			all = errors.Join(all, fmt.Errorf("%s: %q is not HOST:PORT", flag, address))
		}
	}
	return all
}
