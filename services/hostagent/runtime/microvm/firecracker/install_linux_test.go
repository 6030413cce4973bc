package firecracker_test

import (
	"archive/tar"
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/firecracker"
	"github.com/glovebox-dev/glovebox/services/hostagent/runtime/microvm/firecracker/firecrackertest"
)

const scripts = "../../../../../scripts"

// release packs the doubles as Firecracker's project packs the real ones.
func release(t *testing.T, name string) []byte {
	var archive bytes.Buffer
	zipped := gzip.NewWriter(&archive)
	files := tar.NewWriter(zipped)
	program, jailer := firecrackertest.Install(t, firecrackertest.Version)
	for _, path := range []string{program, jailer} {
		content, err := os.ReadFile(path)
		must(t, err)
		must(t, files.WriteHeader(&tar.Header{Name: fmt.Sprintf("release-%s/%s-%[1]s", name, filepath.Base(path)), Mode: 0o700, Size: int64(len(content))}))
		_, err = files.Write(content)
		must(t, err)
	}
	must(t, files.Close())
	must(t, zipped.Close())
	return archive.Bytes()
}

func TestInstaller(t *testing.T) {
	t.Parallel()
	name := firecrackertest.Version + "-" + map[string]string{"amd64": "x86_64", "arm64": "aarch64"}[runtime.GOARCH]
	archive := release(t, name)
	var downloads atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path != "/"+firecrackertest.Version+"/firecracker-"+name+".tgz" {
			http.NotFound(w, r)
			return
		}
		downloads.Add(1)
		_, _ = w.Write(archive)
	}))
	defer server.Close()

	// Nothing in its environment can change the script's checksums, so a copy gets this archive's.
	pinned, repinned := filepath.Join(scripts, "install-firecracker"), filepath.Join(t.TempDir(), "scripts", "install-firecracker")
	must(t, os.CopyFS(filepath.Dir(repinned), os.DirFS(scripts)))
	script, err := os.ReadFile(pinned)
	must(t, err)
	must(t, os.WriteFile(repinned, regexp.MustCompile(`[0-9a-f]{64}`).ReplaceAll(script, fmt.Appendf(nil, "%x", sha256.Sum256(archive))), 0))

	prefix := t.TempDir()
	bin := filepath.Join(prefix, "bin")
	install := func(script, releases string, status int, want string) {
		t.Helper()
		cmd := exec.Command("bash", script)
		cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + prefix, "PREFIX=" + prefix, "FIRECRACKER_RELEASES=" + releases}
		output, err := cmd.CombinedOutput()
		if cmd.ProcessState.ExitCode() != status || !strings.Contains(string(output), want) {
			t.Fatalf("got %v and %s, want status %d and %q", err, output, status, want)
		}
	}
	installed := func() string {
		t.Helper()
		m, err := firecracker.New(filepath.Join(bin, "firecracker"), filepath.Join(bin, "jailer"))
		must(t, err)
		return m.Program()
	}
	put := func(version string) {
		program, jailer := firecrackertest.Install(t, version)
		must(t, os.Rename(program, filepath.Join(bin, "firecracker")))
		must(t, os.Rename(jailer, filepath.Join(bin, "jailer")))
	}

	install(pinned, server.URL, 1, "Nothing was installed")
	install(pinned, server.URL+"/elsewhere", 75, "Could not download")
	_, err = os.Stat(bin)
	refused(t, err, "no such file")

	install(repinned, server.URL, 0, "Fetching")
	equal(t, "installed", installed(), "firecracker 1.18.0")
	install(repinned, server.URL, 0, "")
	put("v1.100.0")
	install(repinned, server.URL, 0, "")
	equal(t, "downloads", downloads.Load(), 2)

	put("v1.9.1")
	install(repinned, server.URL, 0, "in place of v1.9.1")
	must(t, os.Remove(filepath.Join(bin, "jailer")))
	install(repinned, server.URL, 0, "Fetching")
	equal(t, "installed", installed(), "firecracker 1.18.0")
}
