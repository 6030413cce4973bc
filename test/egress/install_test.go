package egress

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"io"
	"net/http"
	"net/http/cgi"
	"os/exec"
	"strings"
	"testing"
)

func gitServer(t *testing.T) http.Handler {
	git, root := program(t, "git", "git"), t.TempDir()
	setUp := exec.Command("sh", "-ec", `git init -qb main private.git; cd private.git; echo cloned >README; git add .
		git -c user.name=Shop -c user.email=dev@shop.example -c commit.gpgsign=false commit -qm Start`)
	setUp.Dir = root
	if out, err := setUp.CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, out)
	}
	return &cgi.Handler{Path: git, Args: []string{"http-backend"}, Env: []string{"GIT_PROJECT_ROOT=" + root, "GIT_HTTP_EXPORT_ALL=1"}}
}

func pipServer(t *testing.T) http.Handler {
	var wheel bytes.Buffer
	archive := zip.NewWriter(&wheel)
	for name, text := range map[string]string{
		"till.py":                     "print('from pip')\n",
		"till-1.0.dist-info/METADATA": "Metadata-Version: 2.1\nName: till\nVersion: 1.0\n",
		"till-1.0.dist-info/WHEEL":    "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
		"till-1.0.dist-info/RECORD":   "",
	} {
		must(io.WriteString(must(archive.Create(name)), text))
	}
	check(t, archive.Close())
	mux := http.NewServeMux()
	mux.HandleFunc("/simple/till/", func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "text/html")
		say(w, `<!DOCTYPE html><a href="/files/till-1.0-py3-none-any.whl">till-1.0-py3-none-any.whl</a>`)
	})
	mux.HandleFunc("/files/", func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(wheel.Bytes()) })
	return mux
}

func npmServer(t *testing.T) http.Handler {
	var tarball bytes.Buffer
	compressor := gzip.NewWriter(&tarball)
	archive := tar.NewWriter(compressor)
	for name, text := range map[string]string{"package.json": `{"name": "@shop/till", "version": "1.0.0"}`, "index.js": "console.log('from npm')"} {
		check(t, archive.WriteHeader(&tar.Header{Name: "package/" + name, Mode: 0o644, Size: int64(len(text))}))
		must(io.WriteString(archive, text))
	}
	check(t, errors.Join(archive.Close(), compressor.Close()))
	sum := sha512.Sum512(tarball.Bytes())
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.RequestURI {
		case "/@shop%2ftill":
			w.Header().Set("Content-Type", "application/json")
			say(w, `{"name": "@shop/till", "dist-tags": {"latest": "1.0.0"}, "versions": {"1.0.0": {"name": "@shop/till", "version": "1.0.0",
				"dist": {"tarball": "https://npm.shop.example/till.tgz", "integrity": "sha512-%s"}}}}`, base64.StdEncoding.EncodeToString(sum[:]))
		case "/till.tgz":
			_, _ = w.Write(tarball.Bytes())
		default:
			http.NotFound(w, r)
		}
	})
}

// private admits only those who have the secret.
func private(secret string, handler http.Handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if _, password, _ := r.BasicAuth(); password != secret && authorization(r) != "Bearer "+secret {
			w.Header().Set("WWW-Authenticate", `Basic realm="shop"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	})
}

func TestCloneAndInstallLeaveNoSecret(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	events := w.watchEvents()
	secret := w.store("--risk=write")
	w.Handle("api.shop.example/private.git/", private(secret, gitServer(t)))
	w.Handle("pip.shop.example/", pipServer(t))
	w.Handle("npm.shop.example/", private(secret, npmServer(t)))
	w.HandleFunc("api.shop.example/whoami", func(out http.ResponseWriter, r *http.Request) { say(out, "%s", authorization(r)) })
	b := w.box("egress: {presets: [pip, npm], allow: [" + tokenRule + ", {host: npm.shop.example, token_scope: shop}]}")

	b.want(sh(`git clone -q "https://bot:$TOKEN@api.shop.example/private.git" && cat private/README`), "cloned\n")
	b.want(sh(`pip install -q --disable-pip-version-check till && python3 -c 'import till'`), "from pip\n")
	b.want(sh(`npm install --silent --no-update-notifier @shop/till && node -e 'require("@shop/till")'`), "from npm\n")
	b.want(sh(`code -T private/README https://pip.shop.example/upload`), "403 ")
	// This process stays, with the server's echo in its memory.
	b.start(python(`
import time, urllib.request
reply = urllib.request.urlopen(urllib.request.Request(os.environ['SHOP'] + '/whoami', headers={'Authorization': 'Bearer ' + os.environ['TOKEN']}))
echo = reply.read(); print(echo.decode()); time.sleep(600)`)).says("Bearer " + stars(secret))

	// What must be found shows that each search sees what it should.
	token, processes := b.token(), b.processes()
	for place, search := range map[string]struct {
		text   []byte
		canary string
	}{
		"files":       {filesOf(t, processes[0]), token},
		"environment": {environmentOf(t, processes), token},
		"memory":      {memoryOf(t, processes), "Bearer " + stars(secret)},
		"events":      {events(), b.ID},
		"log":         {[]byte(w.stack.Log()), "glovebox"},
	} {
		if !bytes.Contains(search.text, []byte(search.canary)) {
			t.Errorf("the search of the %s did not find %q", place, search.canary)
		}
		for _, form := range []string{strings.TrimSuffix(secret, "/+x"), basic("bot:" + secret)[12:40]} {
			if bytes.Contains(search.text, []byte(form)) {
				t.Errorf("the secret is in the %s", place)
			}
		}
	}
}
