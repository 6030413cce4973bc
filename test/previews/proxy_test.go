package previews

import (
	"bufio"
	"crypto/sha256"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestAProgramReachesTheServer(t *testing.T) {
	s := newSite(t)
	const path = "/a%2Fb//c/../d?x=%zz;y&x=+"
	first := s.get(path).seen(t)
	stack.Equal(t, "the path", first.Path, path)
	direct := s.do(http.MethodGet, s.DirectUrl+"/direct", s.token(), "").seen(t)
	stack.Equal(t, "the connection that is kept alive", direct.Peer, first.Peer)

	upload := strings.Repeat("0123456789abcde", 1<<20)
	s.do(http.MethodPost, s.Origin, s.token(), upload).want(t, http.StatusOK, fmt.Sprintf("%x", sha256.Sum256([]byte(upload))))
	s.do(http.MethodPost, s.Origin+"/?glovebox_token="+s.Token, nil, "").want(t, http.StatusOK)

	wantEcho(t, stack.Must(s.socket("", s.token()))(t))
	wantEcho(t, stack.Must(s.socket("?glovebox_token="+s.Token, nil))(t))

	events := s.events()
	s.next("second", "")
	stack.Equal(t, "the rest of the stream", string(stack.Must(io.ReadAll(events))(t)), "data: second\n\n")

	s.get("/garbage").want(t, http.StatusBadGateway, "no answer in HTTP")
	s.Preview = stack.Must(s.sandbox.Preview(s.ctx, 81, glovebox.PreviewOptions{}))(t)
	s.get("/").want(t, http.StatusBadGateway, "nothing listens on port 81")
	s.do(http.MethodPost, s.Origin, s.token(), upload).want(t, http.StatusBadGateway, "nothing listens on port 81")
}

func TestTheURLWorksWithoutCookies(t *testing.T) {
	s := newSite(t)
	link := func(path string) string { return s.Origin + path + "glovebox_token=" + s.Token }
	page := s.do(http.MethodGet, s.Url, nil, "").want(t, http.StatusOK, "</script>").header
	stack.Equal(t, "caching", page.Get("Cache-Control"), "no-store")
	s.do(http.MethodGet, s.Url, header{"Sec-Fetch-Mode": "cors"}, "").want(t, http.StatusOK) // As Node's fetch asks.
	s.do(http.MethodGet, s.Url, header{"Sec-Fetch-Mode": "navigate"}, "").want(t, http.StatusSeeOther)
	s.do(http.MethodPost, s.Url, opening, "").want(t, http.StatusForbidden, "a form cannot be sent")

	for location, want := range map[string]string{
		"next?a=1#b":                      link("/next?a=1&") + "#b",
		"http://localhost:5173/":          link("/?"),
		`/\elsewhere.example`:             link("/%5Celsewhere.example?"),
		"//elsewhere.example/":            "//elsewhere.example/",
		s.Origin + "@elsewhere.example/":  s.Origin + "@elsewhere.example/",
		"http://localhost:5174/elsewhere": "http://localhost:5174/elsewhere",
	} {
		got := s.do(http.MethodGet, link("/redirect?Location="+url.QueryEscape(location)+"&"), nil, "").want(t, http.StatusFound)
		stack.Equal(t, location, got.header.Get("Location"), want)
	}
	if requests := s.requests(); strings.Contains(requests, "gbp_") {
		t.Errorf("the token reached the sandbox:\n%s", requests)
	}
}

func TestOnlyContinueComesBeforeAReply(t *testing.T) {
	s := newSite(t)
	conn := stack.Must(s.dial())(t)
	defer conn.Close()
	stack.Check(t, conn.SetDeadline(time.Now().Add(stack.Patience)))
	replies := bufio.NewReader(conn)
	send := func(text string) int {
		stack.Must(io.WriteString(conn, text))(t)
		response, err := http.ReadResponse(replies, nil)
		stack.Check(t, err)
		stack.Check(t, response.Body.Close())
		return response.StatusCode
	}
	head := " HTTP/1.1\r\nHost: a.example\r\n" + glovebox.PreviewTokenHeader + ": " + s.Token + "\r\n"
	stack.Equal(t, "after hints", send("GET /hints"+head+"\r\n"), http.StatusOK)
	stack.Equal(t, "before an upload", send("POST /"+head+"Expect: 100-continue\r\nContent-Length: 1\r\n\r\n"), http.StatusContinue)
	stack.Equal(t, "after it", send("x"), http.StatusOK)
}

func TestTheTokenAdmitsAndGoesNoFurther(t *testing.T) {
	s := newSite(t)
	other := s.another(glovebox.PreviewOptions{})
	unknown := strings.Replace(s.Origin, fmt.Sprint(port, "-"), "1-", 1)
	refusal := s.do(http.MethodGet, s.Origin+"/refused", nil, "").want(t, http.StatusUnauthorized, "this preview is private")
	for name, got := range map[string]reply{
		"an unknown preview":   s.do(http.MethodGet, unknown+"/refused", s.token(), ""),
		"another's header":     s.do(http.MethodGet, s.Origin+"/refused", other.token(), ""),
		"another's link":       s.do(http.MethodGet, s.Origin+"/refused?glovebox_token="+other.Token, nil, ""),
		"another's cookie":     s.do(http.MethodGet, s.Origin+"/refused", header{"Cookie": "glovebox-preview=" + other.Token}, ""),
		"the API's key":        s.do(http.MethodGet, s.Origin+"/refused", header{"Authorization": "Bearer " + s.admin.Key}, ""),
		"a wrong direct token": s.do(http.MethodGet, s.DirectUrl+"/refused", header{glovebox.PreviewTokenHeader: s.Token[1:] + "a"}, ""),
		"a direct cookie":      s.do(http.MethodGet, s.DirectUrl+"/refused", header{glovebox.PreviewTokenHeader: "", "Cookie": "glovebox-preview=" + s.Token}, ""),
	} {
		stack.Equal(t, name, fmt.Sprint(got.status, got.body), fmt.Sprint(refusal.status, refusal.body))
	}
	if status := s.do(http.MethodGet, s.DirectUrl+"/v1/sandboxes", header{"Authorization": "Bearer " + s.admin.Key}, "").status; status < 400 {
		t.Errorf("the preview port answered a call of the API with %d", status)
	}

	opened := s.do(http.MethodGet, s.Origin+"//elsewhere.example/?a=1&glovebox_token="+s.Token+"&b", opening, "").want(t, http.StatusSeeOther)
	stack.Equal(t, "the redirect", opened.header.Get("Location"), s.Origin+"//elsewhere.example/?a=1&b")
	cookie := stack.Must(http.ParseSetCookie(opened.header.Get("Set-Cookie")))(t)
	stack.Equal(t, "a host-only cookie that scripts cannot read", cookie.HttpOnly && cookie.Domain == "", true)

	got := s.do(http.MethodGet, s.Origin+"/seen?a=1&glovebox%5Ftoken="+s.Token, header{
		glovebox.PreviewTokenHeader: s.Token, "Cookie": "a=1; " + cookie.Name + "=" + cookie.Value + "; b=2",
		"Referer": s.Url + "&c=3", "Origin": s.Origin, "Authorization": "Bearer " + s.admin.Key, "X-Forwarded-Host": "forged.example",
	}, "").seen(t)
	stack.Equal(t, "the path", got.Path, "/seen?a=1")
	stack.Equal(t, "the cookies", got.Headers["Cookie"], "a=1; b=2")
	stack.Equal(t, "the referrer", got.Headers["Referer"], "http://localhost:5173/?c=3")
	own := s.do(http.MethodGet, s.Origin+"/seen", header{"Cookie": cookie.Name + "=" + cookie.Value, "Authorization": "Bearer app"}, "").seen(t)
	stack.Equal(t, "the server's own login", own.Headers["Authorization"], "Bearer app")
	requests := s.requests()
	for _, banned := range []string{"gbp_", "gbx_", "refused", "forged"} {
		if strings.Contains(requests, banned) {
			t.Errorf("%q reached the sandbox:\n%s", banned, requests)
		}
	}
}

func TestOnlyAPreviewsOwnPagesUseItsCookie(t *testing.T) {
	s := newSite(t)
	other := s.another(glovebox.PreviewOptions{}).Origin
	for _, c := range []struct {
		method, origin, site, mode, destination string
		want                                    int
	}{
		{"POST", s.Origin, "same-origin", "cors", "empty", 200},
		{"POST", "null", "same-origin", "navigate", "document", 200},
		{"POST", s.Origin, "", "", "", 200},
		{"GET", "", "cross-site", "navigate", "document", 200},
		{"POST", other, "same-site", "navigate", "document", 403},
		{"POST", other, "", "", "", 403},
		{"POST", "null", "", "", "", 403},
		{"GET", other, "same-site", "cors", "empty", 403},
		{"GET", "", "same-site", "no-cors", "script", 403},
		{"GET", "", "same-site", "navigate", "iframe", 403},
		{"GET", "", "same-site", "navigate", "object", 403},
	} {
		headers := header{"Cookie": "glovebox-preview=" + s.Token, "Sec-Fetch-Site": c.site, "Sec-Fetch-Mode": c.mode, "Sec-Fetch-Dest": c.destination}
		if c.origin != "" {
			headers["Origin"] = c.origin
		}
		stack.Equal(t, fmt.Sprint(c), s.do(c.method, s.Origin+"/seen", headers, "").status, c.want)
	}
	wantEcho(t, stack.Must(s.socket("", header{"Cookie": "glovebox-preview=" + s.Token}))(t))
	if _, err := s.socket("?pried", header{"Cookie": "glovebox-preview=" + s.Token, "Origin": other}); err == nil || strings.Contains(s.requests(), "pried") {
		t.Errorf("another preview's WebSocket reached the server: %v", err)
	}

	got := s.get("/headers?"+url.Values{
		"Set-Cookie": {"a=1; dOmain = previews.localhost; Path=/x", "glovebox-preview=planted", "=glovebox-preview; Domain=localhost"},
		"Location":   {"http://localhost:5173/next?a"}, "Cache-Control": {`private="a", Public, max-age=60`, "s-maxage=9"},
	}.Encode()).want(t, http.StatusOK).header
	for _, name := range []string{"Clear-Site-Data", "NEL", "X-Accel-Redirect", "CDN-Cache-Control", "Surrogate-Control"} {
		stack.Equal(t, name, s.get("/headers?"+name+"=x").header.Get(name), "")
	}
	stack.Equal(t, "cookies", strings.Join(got.Values("Set-Cookie"), "|"), "a=1; Path=/x")
	stack.Equal(t, "the redirect", got.Get("Location"), s.Origin+"/next?a")
	stack.Equal(t, "caching", strings.Join(got.Values("Cache-Control"), ", "), "private, max-age=60")
	stack.Contains(t, got.Get("Content-Security-Policy")+got.Get("Cross-Origin-Resource-Policy"), "frame-ancestors 'self'", "same-origin")
}

func TestAnEarlyReplyEndsItsConnection(t *testing.T) {
	s := newSite(t)
	conn := stack.Must(s.dial())(t)
	defer conn.Close()
	stack.Must(fmt.Fprintf(conn, "POST /early HTTP/1.1\r\nHost: a.example\r\n%s: %s\r\nContent-Length: 100000\r\n\r\n%s",
		glovebox.PreviewTokenHeader, s.Token, strings.Repeat("x", 10000)))(t)
	response, err := http.ReadResponse(bufio.NewReader(conn), nil)
	stack.Check(t, err)
	defer response.Body.Close()
	stack.Equal(t, "the reply", fmt.Sprint(response.StatusCode, response.Close), "413 true")
}
