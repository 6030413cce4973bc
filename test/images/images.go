// Package images makes small OCI images from this machine's own programs, and serves them on loopback.
package images

import (
	"archive/tar"
	"bytes"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/test/stack"
)

// Entry is one of a layer's.
type Entry struct {
	tar.Header
	Content string
}

// File is readable by all.
func File(name, content string) Entry { return Entry{tar.Header{Name: name, Mode: 0o644}, content} }

// Folder is open to all.
func Folder(name string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeDir, Name: name, Mode: 0o755}}
}

// Link is a symbolic link.
func Link(name, target string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeSymlink, Name: name, Linkname: target}}
}

// HardLink is another name for an earlier entry.
func HardLink(name, target string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeLink, Name: name, Linkname: target}}
}

// Of gives an entry an owner and a mode.
func (e Entry) Of(id int, mode int64) Entry {
	e.Uid, e.Gid, e.Mode = id, id, mode
	return e
}

// Layer is a plain tar archive.
type Layer []byte

// NewLayer packs entries as they are.
func NewLayer(t testing.TB, entries ...Entry) Layer {
	t.Helper()
	var packed bytes.Buffer
	archive := tar.NewWriter(&packed)
	for _, entry := range entries {
		entry.Size = int64(len(entry.Content))
		stack.Check(t, archive.WriteHeader(&entry.Header))
		_, err := io.WriteString(archive, entry.Content)
		stack.Check(t, err)
	}
	stack.Check(t, archive.Close())
	return packed.Bytes()
}

// Open is a [glovebox.Archive].
func (l Layer) Open() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(l)), nil }

// Local is an image of layers without settings.
func Local(layers ...Layer) (image glovebox.Image) {
	for _, layer := range layers {
		image.Layers = append(image.Layers, layer.Open)
	}
	return image
}

var library = regexp.MustCompile(`(/\S+) \(0x`)

// Programs returns a layer with some of this machine's programs in /bin, and the libraries that they need.
func Programs(t testing.TB, names ...string) Layer {
	t.Helper()
	var entries []Entry
	added := map[string]bool{}
	add := func(name, source string) {
		content, err := os.ReadFile(source)
		if stack.Check(t, err); !added[name] {
			entries, added[name] = append(entries, File(name[1:], string(content)).Of(0, 0o755)), true
		}
	}
	for _, program := range names {
		source, err := exec.LookPath(program)
		stack.Check(t, err)
		add("/bin/"+program, source)
		needs, _ := exec.Command("ldd", source).Output() // It fails for a static program.
		for _, match := range library.FindAllStringSubmatch(string(needs), -1) {
			add(match[1], match[1])
		}
	}
	return NewLayer(t, entries...)
}

// Shell returns a layer with sh and a few tools.
func Shell(t testing.TB) Layer {
	t.Helper()
	return Programs(t, "sh", "cat", "chown", "id", "ln", "ls", "mkdir", "rm", "sleep", "stat")
}

// New returns an image for this machine.
func New(t testing.TB, config oci.Config, layers ...Layer) oci.Image {
	t.Helper()
	image, err := mutate.ConfigFile(empty.Image, &oci.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: config, RootFS: oci.RootFS{Type: "layers"}})
	stack.Check(t, err)
	for _, plain := range layers {
		layer, err := tarball.LayerFromOpener(plain.Open, tarball.WithCompressedCaching)
		stack.Check(t, err)
		image, err = mutate.AppendLayers(image, layer)
		stack.Check(t, err)
	}
	return image
}

// Registry is an OCI registry on loopback.
type Registry struct {
	// Host is its address, as a reference begins.
	Host  string
	login authn.Basic
}

// Serve starts a registry that ends with the test. With a user, it admits only that login.
func Serve(t testing.TB, user, password string) *Registry {
	open := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if gotUser, gotPassword, _ := r.BasicAuth(); user != "" && (gotUser != user || gotPassword != password) {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		open.ServeHTTP(w, r)
	}))
	t.Cleanup(server.Close)
	return &Registry{strings.TrimPrefix(server.URL, "http://"), authn.Basic{Username: user, Password: password}}
}

// Push stores an image or an index, and returns its reference.
func (r *Registry) Push(t testing.TB, repository string, content remote.Taggable) string {
	t.Helper()
	ref, err := name.ParseReference(r.Host + "/" + repository + ":1")
	stack.Check(t, err)
	stack.Check(t, remote.Push(ref, content, remote.WithAuth(&r.login)))
	return ref.String()
}
