package tools

import (
	"cmp"
	"context"
	"crypto/tls"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/internal/replicas"
)

// apiClient is shared by every caller, and takes URLs that start with base. It takes no proxy from the environment, since it carries their keys.
func apiClient(config Config) (_ *http.Client, base string, _ error) {
	urls := strings.Split(config.APIURL, ",")
	secured := strings.HasPrefix(strings.ToLower(urls[0]), "https:")
	api := replicas.Config{Spread: true, BaseURL: strings.TrimSuffix(urls[0], "/")}
	for _, text := range urls {
		address, err := url.Parse(text)
		if err != nil || secured != (address.Scheme == "https") {
			return nil, "", fmt.Errorf("the API's URLs must all be https, or all http: %s", config.APIURL)
		}
		api.Addresses = append(api.Addresses, net.JoinHostPort(address.Hostname(), cmp.Or(address.Port(), map[bool]string{false: "80", true: "443"}[secured])))
	}
	if secured {
		expected := cmp.Or(config.APITLS, &tls.Config{MinVersion: tls.VersionTLS12}).Clone()
		expected.NextProtos = []string{"h2", "http/1.1"}
		api.Secure = func(ctx context.Context, conn net.Conn, address string) (net.Conn, error) {
			return replicas.Handshake(ctx, conn, address, expected)
		}
	}
	api.Pool = func(dial func(context.Context, string, string) (net.Conn, error)) *http.Transport {
		return &http.Transport{
			DialContext:         dial,
			DialTLSContext:      dial,
			ForceAttemptHTTP2:   true,
			HTTP2:               &http.HTTP2Config{MaxReceiveBufferPerStream: 2 << 20, SendPingTimeout: 30 * time.Second},
			DisableCompression:  true,
			MaxIdleConnsPerHost: 256,
			IdleConnTimeout:     time.Minute,
		}
	}
	return &http.Client{Transport: replicas.New(api)}, urls[0], nil
}
