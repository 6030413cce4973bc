package egress

import (
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"

	"github.com/andybalholm/brotli"
	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zlib"
	"github.com/klauspost/compress/zstd"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func stars(secret string) string { return strings.Repeat("*", len(secret)) }

func basic(pair string) string { return "Basic " + base64.StdEncoding.EncodeToString([]byte(pair)) }

func (b box) token() string {
	b.t.Helper()
	token := b.run(sh(`printf %s "$TOKEN"`)).Stdout
	if token == "" {
		b.t.Fatal("the sandbox has no token")
	}
	return token
}

// recordBodies serves /form, and returns what is posted there.
func (w *world) recordBodies() <-chan string {
	bodies := make(chan string, 16)
	w.HandleFunc("/form", func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		bodies <- string(body)
	})
	return bodies
}

func TestAScopeAddsTheCredentialForItsHostAlone(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	secret := w.store()
	b := w.box(allow("{host: api.shop.example, tls: optional, token_scope: shop}", "{host: pip.shop.example}"))
	b.want(sh(`code $SHOP; code -H 'Authorization: mine' $SHOP; code https://pip.shop.example`), "200 200 200 ")
	run := b.want(sh(`code http://api.shop.example; code -X TRACE $SHOP; code -X trace $SHOP`), "403 403 403 ")
	denied(t, run, "api.shop.example", "without TLS")
	stack.Equal(t, "credentials", w.seen(authorization), "Bearer "+secret+" | Bearer "+secret+" | ")
}

func TestATokenIsSwappedOnlyWhereItBelongs(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	secret, bodies := w.store(), w.recordBodies()
	b := w.box(allow(tokenRule, otherRule))
	token := b.token()
	b.want(sh(`code -H "Authorization: Bearer $TOKEN" $SHOP; code -u "bot:$TOKEN" $SHOP; code $SHOP
		code -H "Authorization: Bearer $TOKEN" https://other.example; code -H "Authorization: Note remember $TOKEN" $SHOP`), strings.Repeat("200 ", 5))
	stack.Equal(t, "credentials", w.seen(authorization), strings.Join([]string{"Bearer " + secret, basic("bot:" + secret), "", "Bearer " + token, "Note remember " + token}, " | "))

	b.want(sh(`code -H "Authorization: Bearer $TOKEN" -H "X-Note: $TOKEN" -d "key=$TOKEN" "$SHOP/form?key=$TOKEN"`), "200 ")
	last := w.arrived()[len(w.arrived())-1]
	stack.Equal(t, "body", <-bodies, "key="+token)
	stack.Equal(t, "query", last.URL.RawQuery, "key="+token)
	stack.Equal(t, "another header", last.Header.Get("X-Note"), token)
}

func TestSwapInNamesFurtherPlaces(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	secret, bodies := w.store("--swap-in=query:key", "--swap-in=body:key", "--header=X-Key: {}"), w.recordBodies()
	b := w.box(allow(tokenRule))
	token := b.token()
	b.want(sh(`code "$SHOP/?note=$TOKEN&key=$TOKEN"; code -H "X-Key: $TOKEN" $SHOP`), "200 200 ")
	stack.Equal(t, "query and header", w.seen(func(r *http.Request) string { return r.URL.RawQuery + r.Header.Get("X-Key") }),
		"note="+token+"&key="+url.QueryEscape(secret)+" | "+secret)
	for _, c := range []struct{ kind, sent, want string }{
		{"x-www-form-urlencoded", "note=T&key=T", "note=T&key=" + url.QueryEscape(secret)},
		{"x-www-form-urlencoded", "key=T!", "key=T!"},
		{"json", `{"in": {"key": "T"}, "key": "T"}`, `{"in": {"key": "T"}, "key": "` + secret + `"}`},
		{"json", `{"key": "see T"}`, `{"key": "see T"}`},
		{"octet-stream", "key=T", "key=T"},
	} {
		want := strings.NewReplacer(secret, secret, url.QueryEscape(secret), url.QueryEscape(secret), "T", token).Replace(c.want)
		send := fmt.Sprintf(`-H 'Content-Type: application/%s' -d '%s' $SHOP/form`, c.kind, strings.ReplaceAll(c.sent, "T", token))
		b.want(sh(`code `+send+`; code --http1.1 -H 'Transfer-Encoding: chunked' `+send), "200 200 ")
		stack.Equal(t, c.sent, <-bodies, want)
		stack.Equal(t, c.sent+", chunked", <-bodies, want)
	}
}

func TestAnotherSandboxesTokenIsRefused(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.store()
	stolen := w.box(allow(tokenRule)).token()
	for _, rule := range []string{tokenRule, shopRule} {
		run := w.box(allow(rule)).want(sh(`code -H "Authorization: Bearer `+stolen+`" $SHOP; code -u bot:`+stolen+` $SHOP`), "403 403 ")
		denied(t, run, "api.shop.example", "not issued to this sandbox")
	}
	stack.Equal(t, "arrivals", len(w.arrived()), 0)
}

func TestARedirectCarriesNoCredential(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	secret := w.store()
	w.HandleFunc("/away", func(out http.ResponseWriter, r *http.Request) {
		http.Redirect(out, r, "https://other.example/?key="+url.QueryEscape(secret), http.StatusTemporaryRedirect)
	})
	for _, rule := range []string{scopeRule, tokenRule} {
		w.box(allow(rule, otherRule)).want(sh(`code --location-trusted -H "Authorization: Bearer $TOKEN" $SHOP/away`), "200 ")
	}
	stack.Equal(t, "who got it", w.seen(func(r *http.Request) string {
		return fmt.Sprint(r.Host, " ", strings.Contains(fmt.Sprint(r.Header, r.URL.Query()), secret))
	}), "api.shop.example true | other.example false | api.shop.example true | other.example false")
}

func TestRiskyRequestsStopAtTheGate(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	_, err := w.Rules.PutRules(t.Context(), &v1.PutRulesRequest{Rules: "deny: [{name: writes, risks: [write, pii]}, {name: billing, risks: [billing]}]"})
	check(t, err)
	w.store("--risk=write")
	b := w.box(allow(scopeRule, otherRule))
	run := b.want(sh(`code $SHOP/read; code -d x $SHOP; code -X DELETE $SHOP; code -H 'X-HTTP-Method: PUT' $SHOP
		code --http1.1 -H 'Connection: Upgrade' -H 'Upgrade: websocket' $SHOP; code -d x https://other.example/write`), "200 403 403 403 403 200 ")
	denied(t, run, "api.shop.example", "standing rule writes")
	w.store("--risk=pii")
	w.setCeiling(`egress: {allow: [{host: "*", scopes: ["*"]}, {host: other.example, risk: billing}]}`)
	denied(t, b.want(sh(`code $SHOP; code -d x https://other.example`), "403 403 "), "other.example", "billing")
	stack.Equal(t, "arrivals", w.seen(target), "/read | /write")
}

func TestOAuthMintsAgainAfterA401(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	clientSecret := w.store("--oauth-token-url=https://other.example/token", "--oauth-client-id=bot")
	var minted, revoked atomic.Int32
	w.HandleFunc("other.example/token", func(out http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != url.QueryEscape(clientSecret) && r.FormValue("client_secret") != clientSecret {
			out.WriteHeader(http.StatusUnauthorized)
			return
		}
		out.Header().Set("Content-Type", "application/json")
		say(out, `{"access_token": "access-token-%d", "token_type": "Bearer", "expires_in": 3600}`, minted.Add(1))
	})
	w.HandleFunc("/me", func(out http.ResponseWriter, r *http.Request) {
		if authorization(r) != fmt.Sprint("Bearer access-token-", revoked.Load()+1) {
			out.WriteHeader(http.StatusUnauthorized)
		}
	})
	b := w.box(allow(scopeRule))
	b.want(sh(`code $SHOP/me; code $SHOP/me`), "200 200 ")
	revoked.Add(1)
	b.want(sh(`code $SHOP/me; code $SHOP/me; code $SHOP/me`), "401 200 200 ")
	stack.Equal(t, "tokens minted", minted.Load(), 2)
}

func TestRepliesAreScrubbed(t *testing.T) {
	t.Parallel()
	type flusher interface {
		io.WriteCloser
		Flush() error
	}
	codings := map[string]func(io.Writer) flusher{
		"gzip":    func(w io.Writer) flusher { return gzip.NewWriter(w) },
		"deflate": func(w io.Writer) flusher { return zlib.NewWriter(w) },
		"br":      func(w io.Writer) flusher { return brotli.NewWriter(w) },
		"zstd":    func(w io.Writer) flusher { return must(zstd.NewWriter(w)) },
	}
	w := newWorld(t)
	secret := w.store()
	heard := make(chan struct{}, 1)
	// The second half is sent only once the program has the line before the first.
	w.HandleFunc("/split/{coding}", func(out http.ResponseWriter, r *http.Request) {
		send := func(text string) { say(out, "%s", text) }
		if coding := codings[r.PathValue("coding")]; coding != nil {
			out.Header().Set("Content-Encoding", r.PathValue("coding"))
			encoder := coding(out)
			defer encoder.Close()
			send = func(text string) {
				_, _ = io.WriteString(encoder, text)
				_ = encoder.Flush()
				say(out, "")
			}
		}
		send("you sent\n" + secret[:12])
		select {
		case <-heard:
			send(secret[12:] + "\n")
		case <-r.Context().Done():
		}
	})
	w.HandleFunc("/everywhere", func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("X-Seen", secret)
		out.WriteHeader(http.StatusEarlyHints)
		out.Header().Set("Trailer", "X-Last")
		say(out, "%s %s\n", url.QueryEscape(secret), basic("bot:"+secret))
		out.Header().Set("X-Last", secret)
	})
	w.HandleFunc("/opaque", func(out http.ResponseWriter, _ *http.Request) {
		out.Header().Set("Content-Encoding", "compress")
		say(out, "%s", secret)
	})
	b := w.box(allow(scopeRule))
	for _, coding := range []string{"identity", "gzip", "deflate", "br", "zstd"} {
		t.Log(coding)
		reader := b.start(sh(`get -N --compressed -w '%header{content-encoding}\n' $SHOP/split/` + coding))
		reader.says("you sent")
		heard <- struct{}{}
		reader.says(stars(secret))
		reader.says(strings.TrimPrefix(coding, "identity"))
		stack.Equal(t, "exit code", reader.finish().ExitCode, 0)
	}
	for _, version := range []string{"--http1.1", "--http2"} {
		all := strings.ToLower(b.run(sh(`get -D /dev/stdout ` + version + ` $SHOP/everywhere`)).Stdout)
		contains(t, all, "x-seen: "+stars(secret), "x-last: "+stars(secret), stars(url.QueryEscape(secret))+" basic ")
		for _, form := range []string{secret[3:20], basic("bot:" + secret)[16:40]} {
			stack.Equal(t, all, strings.Contains(all, strings.ToLower(form)), false)
		}
	}
	contains(t, b.run(sh(`code $SHOP/opaque; get $SHOP/opaque`)).Stdout, "502 ", "cannot be checked")
}

func TestAForkHasItsOwnToken(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	secret := w.store()
	parent := w.box(allow(tokenRule))
	parent.want(sh(`echo $TOKEN >token; code -H "Authorization: Bearer $TOKEN" $SHOP`), "200 ")
	forks, err := parent.Fork(t.Context(), glovebox.ForkOptions{})
	check(t, err)
	fork := parent
	fork.Sandbox = forks[0]
	run := fork.want(sh(`code -H "Authorization: Bearer $(cat token)" $SHOP; code -H "Authorization: Bearer $TOKEN" $SHOP`), "403 200 ")
	denied(t, run, "api.shop.example", "not issued to this sandbox")
	stack.Equal(t, "credentials", w.seen(authorization), "Bearer "+secret+" | Bearer "+secret)
}
