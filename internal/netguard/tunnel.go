package netguard

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"encoding/base64"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

// proxyError is a failure of the operator's proxy, rather than of the destination.
type proxyError struct{ reason string }

func (e *proxyError) Error() string { return "the operator's proxy " + e.reason }

// tunnel reaches address through the proxy, with CONNECT.
func (d *Dialer) tunnel(ctx context.Context, address string) (net.Conn, error) {
	secure, port := d.Proxy.Scheme == "https", "80"
	if secure {
		port = "443"
	}
	conn, err := d.connect(ctx, net.JoinHostPort(d.Proxy.Hostname(), cmp.Or(d.Proxy.Port(), port)))
	if err != nil {
		return nil, &proxyError{"cannot be reached"}
	}
	stop := context.AfterFunc(ctx, func() { _ = conn.SetDeadline(time.Unix(1, 0)) })
	tunnel := conn
	if secure {
		tunnel = tls.Client(conn, &tls.Config{ServerName: d.Proxy.Hostname(), RootCAs: d.Roots, MinVersion: tls.VersionTLS12})
	}
	if err = d.askProxy(tunnel, address); !stop() {
		err = ctx.Err()
	}
	if err != nil {
		_ = conn.Close()
		return nil, err
	}
	return tunnel, nil
}

func (d *Dialer) askProxy(conn net.Conn, address string) error {
	request := &http.Request{Method: http.MethodConnect, URL: &url.URL{Opaque: address}, Host: address, Header: http.Header{}}
	if user := d.Proxy.User; user != nil {
		password, _ := user.Password()
		request.Header.Set("Proxy-Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte(user.Username()+":"+password)))
	}
	err := request.Write(conn)
	// A byte at a time, since what follows the reply is already the destination's.
	var head []byte
	for next := make([]byte, 1); err == nil && len(head) < 16<<10 && !bytes.HasSuffix(head, []byte("\r\n\r\n")); head = append(head, next[0]) {
		_, err = io.ReadFull(conn, next)
	}
	response, parseErr := http.ReadResponse(bufio.NewReader(bytes.NewReader(head)), request)
	if err != nil || parseErr != nil {
		return &proxyError{"gave no HTTP reply"}
	}
	defer response.Body.Close()
	if response.StatusCode/100 != 2 {
		return &proxyError{"answered " + strconv.Itoa(response.StatusCode)}
	}
	return nil
}
