package template

import (
	"bufio"
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// buildFrom runs mmdebstrap against a mirror on loopback, and checks that nothing is left of a failure.
func buildFrom(ctx context.Context, t *testing.T, mirror http.HandlerFunc) error {
	t.Helper()
	if err := checkBuildTools(debianKeyring); err != nil {
		t.Fatal(err)
	}
	server := httptest.NewServer(mirror)
	defer server.Close()
	t.Setenv("no_proxy", "127.0.0.1")
	store := open(t, t.TempDir())
	b := build{
		recipe:  baseRecipe,
		apt:     aptSettings{mirror: strings.Replace(server.URL, "://", "://me:hunter2@", 1)},
		keyring: debianKeyring,
		report:  &report{out: t.Output(), start: time.Now()},
	}
	err := store.publish(ctx, Base, nil, func(root, scratch string) error { return b.run(ctx, root, scratch) })
	if left, _ := filepath.Glob(store.dir + "/*/*"); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
	return err
}

func TestAnUnverifiedMirrorIsRefused(t *testing.T) {
	err := buildFrom(t.Context(), t, func(w http.ResponseWriter, r *http.Request) {
		if !strings.HasSuffix(r.URL.Path, "/Release") {
			http.NotFound(w, r)
			return
		}
		_, _ = io.WriteString(w, "Codename: trixie\nComponents: main\n")
	})
	if err == nil || !strings.Contains(err.Error(), "install a debian-archive-keyring") || strings.Contains(err.Error(), "hunter2") {
		t.Errorf("got %v", err)
	}
}

func TestAMissingKeyringSaysWhatToInstall(t *testing.T) {
	if err := checkBuildTools(t.TempDir() + "/none.gpg"); err == nil || !strings.Contains(err.Error(), "apt-get install debian-archive-keyring") {
		t.Errorf("got %v", err)
	}
}

func TestAnInterruptedBuildLeavesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	err := buildFrom(ctx, t, func(_ http.ResponseWriter, r *http.Request) {
		cancel()
		<-r.Context().Done() // Only once apt's downloader is dead.
	})
	if !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestAKilledBuildTakesItsMountsAndChildren(t *testing.T) {
	dir := t.TempDir()
	output, input, err := os.Pipe()
	if err != nil {
		t.Fatal(err)
	}
	defer output.Close()
	ctx, cancel := context.WithCancel(t.Context())
	defer cancel()
	cmd := exec.CommandContext(ctx, "sh", "-ec", `mount -t tmpfs none "$0"; touch "$0/file"; setsid sleep 60 & echo mounted; wait`, dir)
	cmd.Stdout = input
	go func() {
		_ = runContained(cmd)
		_ = input.Close()
	}()
	_ = output.SetReadDeadline(time.Now().Add(20 * time.Second))
	if line, err := bufio.NewReader(output).ReadString('\n'); line != "mounted\n" {
		t.Fatalf("got %q, %v", line, err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Error("the build's mount shows on the host")
	}
	cancel()
	if _, err := io.ReadAll(output); err != nil {
		t.Errorf("a child still holds the pipe: %v", err)
	}
}

func TestFinishingRemovesCredentialsAndFollowsNoLink(t *testing.T) {
	root, outside := t.TempDir(), filepath.Join(t.TempDir(), "resolv.conf")
	err := errors.Join(
		os.MkdirAll(root+"/etc/apt/sources.list.d", 0o755),
		os.WriteFile(root+"/etc/apt/sources.list.d/a.list", []byte("deb [signed-by=/k.gpg] https://me:p@ss@mirror.example/debian trixie main\n"), 0o600),
		os.WriteFile(outside, []byte("the host's"), 0o644),
		os.Symlink(outside, root+"/etc/resolv.conf"),
	)
	if err := errors.Join(err, baseRecipe.finish(root)); err != nil {
		t.Fatal(err)
	}
	if got, _ := os.ReadFile(root + "/etc/apt/sources.list.d/a.list"); string(got) != "deb https://mirror.example/debian trixie main\n" {
		t.Errorf("sources: %q", got)
	}
	if got, _ := os.ReadFile(outside); string(got) != "the host's" {
		t.Errorf("wrote through a link: %q", got)
	}
}
