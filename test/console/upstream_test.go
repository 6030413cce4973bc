package console

import (
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"

	"github.com/glovebox-dev/glovebox/test/selfsigned"
)

const upstreamHost = "api.tickets.example"

// upstream is one tenant's ticket system. It records each request, and answers with its number,
// but for one to /v1/broken, on which it hangs up.
type upstream struct {
	server *httptest.Server

	mu       sync.Mutex
	arrivals []arrival
}

type arrival struct {
	Method        string `json:"method"`
	Path          string `json:"path"`
	Authorization string `json:"authorization"`
	Body          string `json:"body"`
}

func newUpstream(certificate selfsigned.Certificate) *upstream {
	u := new(upstream)
	u.server = httptest.NewUnstartedServer(u)
	u.server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate.TLS}}
	u.server.StartTLS()
	return u
}

func (u *upstream) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	u.mu.Lock()
	u.arrivals = append(u.arrivals, arrival{r.Method, r.RequestURI, r.Header.Get("Authorization"), string(body)})
	number := len(u.arrivals)
	u.mu.Unlock()
	if r.URL.Path == "/v1/broken" {
		panic(http.ErrAbortHandler)
	}
	w.Header().Set("Content-Type", "application/json")
	if r.Method == http.MethodPost {
		w.WriteHeader(http.StatusCreated)
	}
	fmt.Fprintf(w, "{\"ticket\": %d}\n", number)
}

func (u *upstream) arrived() []arrival {
	u.mu.Lock()
	defer u.mu.Unlock()
	return append([]arrival{}, u.arrivals...)
}
