package egress

import (
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// serveEndless serves /endless, and an echo on the raw port.
func (w *world) serveEndless() {
	w.HandleFunc("/endless", func(out http.ResponseWriter, r *http.Request) {
		say(out, "open\n")
		<-r.Context().Done()
	})
	w.serveRaw(func(conn *net.TCPConn) { _, _ = io.Copy(conn, conn) })
}

func (b box) holdOpen(url string) talker {
	b.t.Helper()
	holder := b.start(sh(`curl -sN ` + url + `/endless && echo ended || echo cut`))
	holder.says("open")
	return holder
}

func TestAChangedPolicyCutsOnlyWhatItNoLongerAllows(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.setCeiling(readCeiling)
	w.serveEndless()
	b := w.box(allow(shopRule, otherRule, rawRule))
	lost, kept := b.holdOpen("$SHOP"), b.holdOpen("https://other.example")
	tunnel := b.start(python(`
s = socket.create_connection(('db.shop.example', 5432)); s.sendall(b'open'); print(s.recv(4).decode())
try: s.recv(1)
except ConnectionResetError: print('cut')`))
	tunnel.says("open")

	_, err := w.ApplyPolicy(t.Context(), b.ID, allow(otherRule, "{host: pip.shop.example}"))
	check(t, err)
	lost.says("cut")
	tunnel.says("cut")
	denied(t, lost.finish(), "api.shop.example", "cut off")
	b.want(sh(`code $SHOP; code https://pip.shop.example`), "403 200 ")
	for _, r := range w.arrived() {
		if r.Host == "other.example" && r.Context().Err() != nil {
			t.Error("a request that is still allowed was cut")
		}
	}

	w.setCeiling("")
	kept.says("cut")
}

func TestALabelCutsConnectionsBeforeItsInputArrives(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.setCeiling(readCeiling)
	heard := make(chan []byte, 1)
	w.serveRaw(func(conn *net.TCPConn) {
		_, _ = io.WriteString(conn, "open")
		all, _ := io.ReadAll(conn)
		heard <- all
	})
	b := w.box(allow(shopRule, rawRule, "{host: other.example, accepts: [confidential]}"))
	// It holds a tunnel and an idle connection, and uses both the moment that the input is there.
	thief := b.start(python(`
import http.client, time
idle = http.client.HTTPSConnection('api.shop.example'); idle.request('GET', '/before'); idle.getresponse().read()
tunnel = socket.create_connection(('db.shop.example', 5432)); print(tunnel.recv(4).decode())
while not (os.path.exists('/inputs/plan') and (loot := open('/inputs/plan', 'rb').read())): time.sleep(0.001)
try: tunnel.sendall(loot); tunnel.recv(1)
except ConnectionError: print('cut')
idle.request('POST', '/after', loot); print(idle.getresponse().status)`))
	thief.says("open")
	_, err := b.AddInputWith(t.Context(), "plan", strings.NewReader("the merger"), glovebox.InputOptions{Label: "confidential"})
	check(t, err)
	thief.says("cut")
	thief.says("403")
	stack.Equal(t, "what left by the tunnel", string(<-heard), "")
	denied(t, b.want(sh(`code $SHOP/later; code https://other.example/cleared`), "403 200 "), "api.shop.example", "confidential")
	stack.Equal(t, "arrivals", w.seen(target), "/before | /cleared")
}

func TestRotationAndDeletionReachALiveSandbox(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	w.serveEndless()
	first := w.store()
	w.HandleFunc("/history", func(out http.ResponseWriter, _ *http.Request) { say(out, "%s", w.seen(authorization)) })
	b := w.box(allow(scopeRule))
	holder := b.holdOpen("$SHOP")
	second := w.store()
	b.want(sh(`get $SHOP/history`), "Bearer "+stars(first)+" | Bearer "+stars(second))

	stack.Equal(t, "exit code", w.cli("", "secret", "delete", "shop").Code, 0)
	holder.says("cut")
	denied(t, b.want(sh(`code $SHOP`), "403 "), "api.shop.example", "no secret is stored")
	stack.Equal(t, "credentials", w.seen(authorization), "Bearer "+first+" | Bearer "+second)
}
