package console

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"path"
	"strconv"
	"strings"
	"sync"
)

const (
	indexFile        = "index.html"
	noncePlaceholder = "__NONCE__"
	// hashedFolder holds the files whose names change with their content.
	hashedFolder = "_/assets/"
)

// kinds do not come from the machine's table, which a browser that may not sniff would be at the mercy of.
var kinds = map[string]string{
	".js": "text/javascript; charset=utf-8", ".css": "text/css; charset=utf-8", ".svg": "image/svg+xml", ".json": "application/json",
	".txt": "text/plain; charset=utf-8", ".woff2": "font/woff2", ".woff": "font/woff", ".png": "image/png", ".ico": "image/x-icon",
}

// files are the built console. Without an index, the program was built without it.
type files struct {
	source fs.FS
	index  []byte
	// zipped has each file's name, and compresses it when first asked. It gives nil where that is no use.
	zipped map[string]func() []byte
}

func readFiles(source fs.FS) (*files, error) {
	f := &files{source: source, zipped: map[string]func() []byte{}}
	var err error
	if f.index, err = fs.ReadFile(source, indexFile); errors.Is(err, fs.ErrNotExist) {
		return f, nil
	}
	err = errors.Join(err, fs.WalkDir(source, ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			f.zipped[name] = sync.OnceValue(func() []byte { return f.zip(name) })
		}
		return err
	}))
	if err != nil {
		return nil, fmt.Errorf("read the console's files: %w", err)
	}
	return f, nil
}

func (f *files) zip(name string) []byte {
	plain, err := fs.ReadFile(f.source, name)
	var zipped bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&zipped, gzip.BestCompression) // The level is valid, and a buffer takes every write.
	_, _ = writer.Write(plain)
	if _ = writer.Close(); err != nil || zipped.Len() > len(plain)*9/10 {
		return nil
	}
	return zipped.Bytes()
}

// servePage answers for every page, since the console's script reads the address.
func (f *files) servePage(w http.ResponseWriter, _ *http.Request) {
	if f.index == nil {
		http.Error(w, "This glovebox was built without its console. `make build` includes it.", http.StatusServiceUnavailable)
		return
	}
	nonce := rand.Text()
	protectPage(w.Header(), nonce)
	w.Header().Set("Content-Type", "text/html; charset=utf-8")
	_, _ = w.Write(bytes.ReplaceAll(f.index, []byte(noncePlaceholder), []byte(nonce)))
}

func (f *files) serveAsset(w http.ResponseWriter, r *http.Request) {
	name := strings.TrimPrefix(r.URL.Path, root)
	zipped := f.zipped[name]
	if zipped == nil {
		http.Error(w, "The console has no such file. If Glovebox was upgraded, load the page again.", http.StatusNotFound)
		return
	}
	h := w.Header()
	h.Set("Content-Type", cmp.Or(kinds[path.Ext(name)], "application/octet-stream"))
	h.Set("Vary", "Accept-Encoding")
	h.Set("Cache-Control", "public, max-age=3600")
	if strings.HasPrefix(name, hashedFolder) {
		h.Set("Cache-Control", "public, max-age=31536000, immutable")
	}
	if !acceptsGzip(r.Header.Get("Accept-Encoding")) || zipped() == nil {
		http.ServeFileFS(w, r, f.source, name)
		return
	}
	h.Set("Content-Encoding", "gzip")
	h.Set("Content-Length", strconv.Itoa(len(zipped())))
	_, _ = w.Write(zipped())
}

func acceptsGzip(header string) bool {
	for offer := range strings.SplitSeq(strings.ReplaceAll(strings.ToLower(header), " ", ""), ",") {
		if name, weight, weighed := strings.Cut(offer, ";q="); name == "gzip" {
			return !weighed || strings.Trim(weight, "0.") != ""
		}
	}
	return false
}
