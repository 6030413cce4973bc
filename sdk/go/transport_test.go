package glovebox

import (
	"io"
	"net"
	"net/http"
	"os"
	"syscall"
	"testing"

	"connectrpc.com/connect"
)

// brokenNetwork fails every request with one error.
type brokenNetwork struct{ err error }

func (n brokenNetwork) RoundTrip(*http.Request) (*http.Response, error) { return nil, n.err }

func TestEveryBrokenConnectionIsUnavailable(t *testing.T) {
	for _, cause := range []error{
		io.EOF,
		io.ErrUnexpectedEOF,
		&net.OpError{Op: "dial", Err: syscall.ECONNREFUSED},
		&net.OpError{Op: "dial", Err: os.ErrDeadlineExceeded},
		&net.OpError{Op: "read", Err: syscall.ECONNRESET},
		&net.OpError{Op: "write", Err: syscall.EPIPE},
		&net.OpError{Op: "readfrom", Err: &net.OpError{Op: "write", Err: syscall.ECONNRESET}},
	} {
		client, err := New(Options{URL: "http://glovebox.example", Key: "key", RetryFor: -1, HTTPClient: &http.Client{Transport: brokenNetwork{cause}}})
		if err != nil {
			t.Fatal(err)
		}
		if _, err := client.Sandbox("sbx_1").Info(t.Context()); connect.CodeOf(err) != connect.CodeUnavailable {
			t.Errorf("%v became %v", cause, err)
		}
	}
}
