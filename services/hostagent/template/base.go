package template

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"time"
)

const debianKeyring = "/usr/share/keyrings/debian-archive-keyring.gpg"

// EnsureBase builds the `base` template unless the cache holds one from this
// recipe. A build needs root, takes minutes, and writes whole lines to
// progress, which may be nil. If ctx ends or the process dies, so does all
// that the build started.
func (s *Store) EnsureBase(ctx context.Context, progress io.Writer) error {
	return s.Ensure(ctx, Base, progress)
}

// Ensure is [Store.EnsureBase] for any built-in template.
func (s *Store) Ensure(ctx context.Context, name string, progress io.Writer) error {
	if progress == nil {
		progress = io.Discard
	}
	if _, err := s.Peek(name); !errors.Is(err, ErrNotFound) {
		return err
	}
	if err := checkBuildTools(debianKeyring); err != nil {
		return fmt.Errorf("build the %s template: %w", name, err)
	}
	lock, err := s.lock(ctx, progress)
	if err != nil {
		return err
	}
	defer lock.Close()
	// Whoever held the lock may have built it.
	if _, err := s.Peek(name); !errors.Is(err, ErrNotFound) {
		return err
	}
	apt, err := readAptSettings(ctx)
	if err != nil {
		return fmt.Errorf("build the %s template: %w", name, err)
	}

	r := recipes[name]
	fmt.Fprintf(progress, "Building the %s template (Debian %s) in %s. This takes a few minutes, once.\n", name, r.suite, s.dir)
	b := build{recipe: r, apt: apt, keyring: debianKeyring, report: &report{out: progress, start: time.Now()}}
	fill := func(root, scratch string) error { return b.run(ctx, root, scratch) }
	if base, err := s.Peek(Base); err == nil {
		fill = func(root, scratch string) error { return b.extend(ctx, base.Root, root, scratch) }
	}
	if err := s.publish(ctx, name, r.env, fill); err != nil {
		return fmt.Errorf("build the %s template: %w", name, err)
	}
	b.report.say("ready")
	return nil
}

func checkBuildTools(keyring string) error {
	if os.Geteuid() != 0 {
		return errors.New("it needs root; run Glovebox with sudo")
	}
	if _, err := exec.LookPath("mmdebstrap"); err != nil {
		return errors.New("mmdebstrap is missing; run `apt-get install mmdebstrap`")
	}
	if _, err := os.Stat(keyring); errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s is missing, so packages cannot be verified; run `apt-get install debian-archive-keyring`", keyring)
	} else if err != nil {
		return err
	}
	return nil
}

// build is one run of mmdebstrap.
type build struct {
	recipe  recipe
	apt     aptSettings
	keyring string
	report  *report
}

// kernelHook unpacks libraries, with their licences, into a folder beside Python's own that is on no search path.
// So pip and apt never take one for installed, nor miss what was left out. The machine's apt fetches and verifies them.
const kernelHook = `set -e; mkdir kernel; cd kernel; APT_CONFIG="$MMDEBSTRAP_APT_CONFIG" apt-get -o APT::Sandbox::User=root download %s; ` +
	`for deb in *.deb; do dpkg-deb --extract "$deb" .; done; cp --archive --parents usr/share/doc/*/copyright "$1"; ` +
	`find usr/lib -type d \( -name tests -o -name test \) -prune -exec rm -r {} +; ` +
	`cp --archive usr/lib/python3/dist-packages "$(echo "$1"/usr/lib/python3.*)/glovebox-kernel"`

func (b build) run(ctx context.Context, root, scratch string) error {
	return b.install(ctx, root, scratch, "--variant=apt", "--include="+strings.Join(b.recipe.packages, ","),
		"--customize-hook="+fmt.Sprintf(kernelHook, strings.Join(b.recipe.kernelPackages, " ")))
}

// install has mmdebstrap install the packages as options say, and follows the rest of the recipe.
func (b build) install(ctx context.Context, root, scratch string, options ...string) error {
	options = append(options, `--customize-hook=chroot "$1" sh -ec '`+b.recipe.script+`'`)
	if err := b.mmdebstrap(ctx, root, scratch, options...); err != nil {
		return err
	}
	b.report.say("finishing and computing the digest")
	return b.recipe.finish(root)
}

func (b build) mmdebstrap(ctx context.Context, root, scratch string, options ...string) error {
	args, err := b.arguments(root, scratch)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "mmdebstrap", append(options, args...)...)
	cmd.Dir = scratch
	cmd.Env = []string{"PATH=/usr/sbin:/usr/bin:/sbin:/bin", "LC_ALL=C.UTF-8", "HOME=/nonexistent"}
	for _, name := range []string{"http_proxy", "https_proxy", "no_proxy"} {
		if value, ok := os.LookupEnv(name); ok {
			cmd.Env = append(cmd.Env, name+"="+value)
		}
	}
	cmd.Stdout, cmd.Stderr = b.report, b.report
	if err := runContained(cmd); err != nil {
		return b.explain(ctx, err)
	}
	return nil
}

// arguments passes the machine's settings in files, to keep credentials out of the process list.
func (b build) arguments(root, scratch string) ([]string, error) {
	config, noKeys := filepath.Join(scratch, "apt.conf"), filepath.Join(scratch, "no-keys")
	if err := errors.Join(os.WriteFile(config, []byte(b.apt.config), 0o600), os.Mkdir(noKeys, 0o700)); err != nil {
		return nil, err
	}
	args := []string{
		"--verbose", "--mode=root", "--format=directory",
		// A file replaces the machine's trusted keyring, and a folder its trusted parts.
		"--keyring=" + b.keyring, "--keyring=" + noKeys,
		"--aptopt=" + config,
	}
	for _, option := range b.recipe.dpkgOptions {
		args = append(args, "--dpkgopt="+option)
	}
	args = append(args, b.recipe.suite, root)
	sources := b.apt.sources(b.recipe.suite, b.keyring)
	if sources == "" {
		return args, nil
	}
	list := filepath.Join(scratch, "sources.list")
	return append(args, list), os.WriteFile(list, []byte(sources), 0o600)
}

func (b build) explain(ctx context.Context, err error) error {
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, fs.ErrPermission):
		return fmt.Errorf("start mmdebstrap in namespaces of its own, which needs CAP_SYS_ADMIN: %w", err)
	case b.report.unverified:
		return fmt.Errorf("%s cannot verify the mirror's Debian %s; install a debian-archive-keyring package that has the keys of %[2]s (2023.3+deb12u2, 2025.1 or later):\n%s",
			b.keyring, b.recipe.suite, b.report.tail())
	}
	return fmt.Errorf("mmdebstrap failed (%w):\n%s", err, b.report.tail())
}
