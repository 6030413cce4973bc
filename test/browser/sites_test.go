package browser

import (
	"crypto/rand"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
)

// The hosts, which all lead to one server. Its certificate is for *.example.com.
const (
	shop = "shop.example.com"
	// An admin has allowed cdn for browser.screenshot_url alone, and tracker for nothing.
	cdn     = "cdn.example.com"
	tracker = "tracker.example.com"
)

var sites struct {
	*http.ServeMux
	mu       sync.Mutex
	arrivals []string
}

func serveSites() (plain, secure *httptest.Server) {
	sites.ServeMux = http.NewServeMux()
	sites.HandleFunc("/fill/{color}", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "image/svg+xml")
		fmt.Fprintf(w, `<svg xmlns="http://www.w3.org/2000/svg"><rect width="100%%" height="100%%" fill="#%s"/></svg>`, r.PathValue("color"))
	})
	sites.HandleFunc("/redirect", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Location", r.URL.RawQuery)
		w.WriteHeader(http.StatusFound)
	})
	sites.HandleFunc("/download", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Disposition", "attachment; filename=prices.csv")
		fmt.Fprintln(w, "tea,3")
	})
	sites.HandleFunc("/endless", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		fmt.Fprint(w, "<p>So far</p>", strings.Repeat(" ", 4096), r.FormValue("then"))
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	})
	recording := http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		sites.mu.Lock()
		sites.arrivals = append(sites.arrivals, strings.TrimSpace(fmt.Sprintf("%s %s%s %s", r.Method, r.Host, r.URL.Path, body)))
		sites.mu.Unlock()
		sites.ServeHTTP(w, r)
	})
	secure = httptest.NewUnstartedServer(recording)
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	return httptest.NewServer(recording), secure
}

// publish serves a page of the shop, and returns its URL.
func publish(html string) string {
	path := "/" + rand.Text()
	sites.HandleFunc(path, func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		fmt.Fprint(w, "<!doctype html>", html)
	})
	return "https://" + shop + path
}

// arrived returns the requests, as "METHOD HOST/PATH BODY", that hold a text.
func arrived(text string) []string {
	sites.mu.Lock()
	defer sites.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(sites.arrivals), func(request string) bool { return !strings.Contains(request, text) })
}
