package upstream

import (
	"context"
	"errors"
	"io"
	"net"
	"net/http"
	"testing"
)

func TestABudgetCountsDialsAndOpenConnections(t *testing.T) {
	var dial DialFunc
	dial = (&Budget{Most: 1}).Limit(func(ctx context.Context, _, address string) (net.Conn, error) {
		if address == "inner" {
			return nil, io.ErrUnexpectedEOF
		}
		if _, err := dial(ctx, "tcp", "inner"); !errors.Is(err, ErrSpent) {
			t.Errorf("beside a dial, another got %v", err)
		}
		conn, _ := net.Pipe()
		return conn, nil
	})
	for range 2 {
		conn, err := dial(t.Context(), "tcp", "outer")
		if err != nil {
			t.Fatal(err)
		}
		if _, err := dial(t.Context(), "tcp", "inner"); !errors.Is(err, ErrSpent) {
			t.Errorf("beside an open connection, a dial got %v", err)
		}
		_, _ = conn.Close(), conn.Close()
		if _, err := dial(t.Context(), "tcp", "inner"); !errors.Is(err, io.ErrUnexpectedEOF) {
			t.Errorf("after a close, a dial got %v", err)
		}
	}
}

func TestARequestThatWasCutIsNotSent(t *testing.T) {
	pool := &Pool{Dial: func(context.Context, string, string) (net.Conn, error) { return nil, io.ErrUnexpectedEOF }}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodDelete, "http://shop.example:80/", nil)
	if err != nil {
		t.Fatal(err)
	}
	reply, err := pool.RoundTrip(request)
	if err == nil {
		_ = reply.Body.Close()
	}
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}
