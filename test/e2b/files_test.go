package e2b

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/e2bv1"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

var (
	octets = []string{"Content-Type", "application/octet-stream"}
	asForm = []string{"Content-Type", "multipart/form-data; boundary=B"}
)

// http takes a route in the sandbox, such as "GET /files?path=a".
func (d daemon) http(route, body string, headers ...string) answer {
	d.t.Helper()
	method, path, _ := strings.Cut(route, " ")
	return send(d.t, http.DefaultClient, method, d.PreviewURL+path, body, append([]string{"E2b-Sandbox-Id", d.ID, "X-Access-Token", d.Access}, headers...)...)
}

func formPart(field, name, content string) string {
	return fmt.Sprintf("--B\r\nContent-Disposition: form-data; name=%q; filename=%q\r\n\r\n%s\r\n", field, name, content)
}

const formEnd = "--B--\r\n"

func gzipped(text string) string {
	var packed bytes.Buffer
	w := gzip.NewWriter(&packed)
	_, _ = io.WriteString(w, text)
	_ = w.Close()
	return packed.String()
}

func TestDownloads(t *testing.T) {
	c, _ := begin(t)
	d := daemon{c, c.create(`{}`)}
	page := "<script>alert(1)</script>" + strings.Repeat("0123456789", 200)
	d.http("POST /files?path=a.html", page, octets...).is(200)
	for encoding, want := range map[string]string{"br, gzip;q=0.5": "gzip", "gzip;q=0": "", "identity": ""} {
		got := d.http("GET /files?path=a.html", "", "Accept-Encoding", encoding).is(200)
		for name, value := range map[string]string{
			"Content-Type": "application/octet-stream", "X-Content-Type-Options": "nosniff", "Content-Disposition": "attachment; filename=a.html",
			"Content-Security-Policy": "sandbox; default-src 'none'", "Content-Encoding": want,
		} {
			if got.header.Get(name) != value {
				t.Errorf("for %s, %s is %q", encoding, name, got.header.Get(name))
			}
		}
	}
	for asked, want := range map[string]string{
		"1-6": "script", "2022-": "789", "-2": "89", "2023-9999": "89", "-9999": page, "5-1": page, "0-1,3-4": page, "x": page,
	} {
		if got := d.http("GET /files?path=a.html", "", "Range", "bytes="+asked); got.body != want || want != page && got.status != 206 {
			t.Errorf("the range %s gave %d %.40q", asked, got.status, got.body)
		}
	}
	d.http("GET /files?path=a.html", "", "Range", "bytes=2025-").is(416, "2025 bytes")
	d.http("GET /files?path=/proc/self/status", "").is(200, "Uid:")
	d.http("GET /files?path=/dev/zero", "").is(400, "not a regular file")
	d.http("GET /files?path=/proc/1/environ", "").is(403)
	d.http("GET /files?path=a&username=alice", "").is(401, "alice")
	d.http("GET /files?path=%ff", "").is(400, "UTF-8")
	d.http("GET /files?path=a%00", "").is(400, "path")
	d.http("GET /files", "").is(400, "path")
	d.http("GET /envs", "").is(200, `"HOME":"/home/user"`)
	d.http("POST /files/compose", "{}").is(501, "cat")
	d.http("POST /init", "{}").is(501, "/init")
}

func TestADownloadThatBreaksIsNotTakenForWhole(t *testing.T) {
	c, tenant := begin(t)
	d := daemon{c, c.create(`{}`)}
	shell(t, tenant, d.box, "user", "truncate -s 1T /tmp/endless")
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, d.PreviewURL+"/files?path=/tmp/endless", nil)
	stack.Check(t, err)
	request.Header.Set("Accept-Encoding", "identity")
	reply, err := d.Do(request)
	stack.Check(t, err)
	defer reply.Body.Close()
	c.call("DELETE "+d.path(""), "").is(204)
	if size, err := io.Copy(io.Discard, reply.Body); err == nil || reply.StatusCode != http.StatusOK {
		t.Errorf("got %s, and a clean end after %d bytes", reply.Status, size)
	}
}

func TestABadUploadChangesNothing(t *testing.T) {
	c, tenant := begin(t)
	small, err := tenant.CreateSandbox(t.Context(), glovebox.SandboxOptions{MemoryMiB: 32})
	stack.Check(t, err)
	d := daemon{caller: c}
	c.call("POST /sandboxes/"+small.ID+"/connect", `{"timeout": 300}`).is(200).into(&d.box)
	d.http("POST /files", gzipped(formPart("note", "x", "skipped")+formPart("file", "a", "old")+formEnd), append(asForm, "Content-Encoding", "gzip")...).is(200, "/home/user/a")

	long, zipped := strings.Repeat("new", 100_000), append(octets, "Content-Encoding", "gzip")
	d.http("POST /files", formPart("file", "a", long), asForm...).is(400, "unchanged")
	d.http("POST /files", formPart("note", "x", long)+formPart("file", "a", "new")+formEnd, asForm...).is(400, "no file")
	d.http("POST /files", formPart("other", "a", "new")+formEnd, asForm...).is(400, "no part named")
	d.http("POST /files", formPart("file", "", "new")+formEnd, asForm...).is(400, "path")
	d.http("POST /files?path=a", gzipped(long)[:200], zipped...).is(400, "unchanged")
	d.http("POST /files?path=a", "plain", zipped...).is(400, "gzip")
	d.http("POST /files?path=a", gzipped(strings.Repeat("\x00", 20<<20)), zipped...).is(507, "disk is full")
	d.http("POST /files?path=a", "new", append(octets, "Content-Encoding", "br")...).is(400, "Content-Encoding")
	d.http("POST /files?path=a", "new", "Content-Type", "text/plain").is(400, "Content-Type")
	d.http("POST /files?path=a", "new", append(octets, "X-Metadata-A", "é")...).is(400, "ASCII")
	d.http("POST /files?path=a", "new", append(octets, "X-Metadata-A", long[:4096])...).is(400, "limit is 4096")
	d.http("POST /files?path=/tmp", long, octets...).is(400, "is a folder")
	_, err = unary[e2bv1.Nothing](d, "/filesystem.Filesystem/Remove", &e2bv1.Place{})
	stack.Refused(t, err, connect.CodeInvalidArgument, "path")
	if got := shell(t, tenant, d.box, "user", "cd; grep -r . | grep -v '^\\.[bp]'"); got != "a:old\n" {
		t.Errorf("the home holds %.200q", got)
	}
}

func TestAnUploadGainsNoRights(t *testing.T) {
	c, tenant := begin(t)
	d := daemon{c, c.create(`{}`)}
	shell(t, tenant, d.box, "user", "ln -s /etc/planted /home/user/link")
	for _, path := range []string{"link", "/etc/new.d/a", "/usr/local/bin/a", "/a", "/libx32/a", "/app/../etc/a"} {
		d.http("POST /files?path="+path, "x", octets...).is(403, "option `user`")
	}
	d.http("POST /files?path=/etc/asked&username=root", "x", octets...).is(200)

	// A signature is for one path and one user, whatever else the request says.
	asRoot := append(asForm, "Authorization", "Basic "+base64.StdEncoding.EncodeToString([]byte("root:")))
	send(t, http.DefaultClient, "POST", signedURL(c, d.box, "one", "write")+"&path=two",
		formPart("file", "three", "1")+formPart("file", "four", "2")+formEnd, asRoot...).is(400, "only the first")
	if got := shell(t, tenant, d.box, "root", "cd /home/user; stat -c '%n %U' *; ls /root; cat one"); got != "link user\none user\n1" {
		t.Errorf("the sandbox holds %q", got)
	}
}

func TestWatchersAreBounded(t *testing.T) {
	c, tenant := begin(t)
	d := daemon{c, c.create(`{}`)}
	const service = "/filesystem.Filesystem/"
	var last *e2bv1.Watcher
	for i := range 32 {
		var err error
		last, err = unary[e2bv1.Watcher](d, service+"CreateWatcher", &e2bv1.Watch{Path: map[bool]string{true: "/tmp"}[i == 31]})
		stack.Check(t, err)
	}
	_, err := unary[e2bv1.Watcher](d, service+"CreateWatcher", &e2bv1.Watch{})
	stack.Refused(t, err, connect.CodeFailedPrecondition, "32 watchers")

	otherKey := daemon{caller: c}
	c.as(tenant.NewKey(t, "admin").GetKey()).call("POST "+d.path("/connect"), `{"timeout": 300}`).is(200).into(&otherKey.box)
	for _, stranger := range []daemon{otherKey, {c, c.create(`{}`)}} {
		_, err = unary[e2bv1.Changes](stranger, service+"GetWatcherEvents", last)
		stack.Refused(t, err, connect.CodeNotFound)
	}

	watching := func(want string) {
		t.Helper()
		stack.Eventually(t, func() error {
			if got := shell(t, tenant, d.box, "user", `cat /proc/[0-9]*/cmdline 2>/dev/null | grep -cz '^files$'`); got != want+"\n" {
				return fmt.Errorf("%s processes watch", got)
			}
			return nil
		})
	}
	watching("32")
	_, err = unary[e2bv1.Nothing](d, service+"RemoveWatcher", last)
	stack.Check(t, err)
	watching("31")
	_, err = unary[e2bv1.Watcher](d, service+"CreateWatcher", &e2bv1.Watch{})
	stack.Check(t, err)
}
