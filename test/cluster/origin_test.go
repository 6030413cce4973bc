package cluster

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"path"
	"testing"
	"time"

	"github.com/glovebox-dev/glovebox/test/cluster/history"
	"github.com/glovebox-dev/glovebox/test/stack"
)

const (
	shop       = "api.shop.example"
	shopSecret = "sk-0123456789abcdef0123456789abcdef"
	// shopDelay keeps writes under way for long enough that faults meet some.
	shopDelay = 60 * time.Millisecond
)

// startOrigin serves the shop, which records each request and knows nothing of repeats. It returns its address.
func startOrigin(t *testing.T, certificate tls.Certificate, record *recorder) string {
	listener, err := tls.Listen("tcp", outside+":0", &tls.Config{Certificates: []tls.Certificate{certificate}})
	stack.Check(t, err)
	server := &http.Server{ErrorLog: log.New(io.Discard, "", 0), Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		arrival := history.Arrival{Token: path.Base(r.URL.Path), At: now(), WithSecret: r.Header.Get("Authorization") == "Bearer "+shopSecret}
		record.with(func(h *history.History) {
			arrival.Reply = fmt.Sprint("charge-", len(h.Arrivals))
			h.Arrivals = append(h.Arrivals, arrival)
		})
		time.Sleep(shopDelay)
		_, _ = io.WriteString(w, arrival.Reply)
	})}
	go func() { _ = server.Serve(listener) }()
	t.Cleanup(func() { _ = server.Close() })
	return listener.Addr().String()
}
