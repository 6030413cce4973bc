package template

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/phrase"
)

// retryBuildAfter is how long a failed build answers for those that a sandbox would start.
const retryBuildAfter = 5 * time.Minute

// recipes are those of the built-in templates, by name.
var recipes = map[string]recipe{
	Base: baseRecipe,
	"data": baseRecipe.with([]string{"python3-numpy", "python3-pandas", "python3-matplotlib", "python3-openpyxl"}, nil,
		"MPLBACKEND=Agg", "OPENBLAS_NUM_THREADS=1"),
	"browser": browserRecipe(),
}

// chromiumSettings are read by Debian's launcher. Chromium's own sandbox needs namespaces, which no
// command may make. It reads no CA bundle, so it gets egress's authority, which differs by host, as a policy.
// A sandbox's first lookup brings up its interface, for which a running Chromium would drop its requests.
const chromiumSettings = `export CHROMIUM_FLAGS="$CHROMIUM_FLAGS --headless --no-sandbox --no-zygote --disable-gpu --disable-dev-shm-usage"
[ -s /tmp/.chromium-policy.json ] || printf '{"CACertificates": ["%s"]}' "$(grep -v ^- /.glovebox/authority.pem | tr -d '\n')" >/tmp/.chromium-policy.json
timeout 3 getent ahostsv4 first-lookup.example >/dev/null || true
`

func browserRecipe() recipe {
	r := baseRecipe.with([]string{
		"chromium", "chromium-driver", "fonts-liberation", "fonts-noto-color-emoji",
		// GTK needs some session bus, and apt's own choice brings systemd.
		"dbus-x11",
		// For the vision and documents packs.
		"tesseract-ocr", "python3-pil", "poppler-utils", "cmark-gfm",
	}, map[string]string{"etc/chromium.d/glovebox": chromiumSettings})
	r.script += " && mkdir -p /etc/chromium/policies/managed && ln -s /tmp/.chromium-policy.json /etc/chromium/policies/managed/glovebox.json"
	return r
}

// with returns a recipe that has more in it.
func (r recipe) with(packages []string, files map[string]string, env ...string) recipe {
	r.packages, r.env, r.write = slices.Concat(r.packages, packages), slices.Concat(r.env, env), maps.Clone(r.write)
	maps.Copy(r.write, files)
	return r
}

// builds are those of built-in templates that go on in the background, by name.
type builds struct {
	mu      sync.Mutex
	last    map[string]*progress
	running sync.WaitGroup
}

// progress is one such build.
type progress struct {
	mu    sync.Mutex
	text  string
	ended time.Time
	err   error
}

func (p *progress) Write(lines []byte) (int, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.text += string(lines)
	return len(lines), nil
}

func (p *progress) read() (text string, ended time.Time, err error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.text, p.ended, p.err
}

// begin returns the build that is under way or failed within a time, or else starts one.
func (s *Store) begin(name string, failedWithin time.Duration) *progress {
	s.builds.mu.Lock()
	defer s.builds.mu.Unlock()
	if p := s.builds.last[name]; p != nil {
		if _, ended, err := p.read(); ended.IsZero() || err != nil && time.Since(ended) < failedWithin {
			return p
		}
	}
	p := new(progress)
	s.builds.last[name] = p
	s.builds.running.Go(func() {
		err := s.Ensure(s.life, name, p)
		if err != nil {
			slog.Error("cannot build a template", "template", name, "error", err)
		}
		p.mu.Lock()
		defer p.mu.Unlock()
		p.ended, p.err = time.Now(), err
	})
	return p
}

// notBuilt starts the build of a built-in template that a sandbox needs, and says so. No caller should wait that long unawares.
func (s *Store) notBuilt(name string) error {
	text, _, err := s.begin(name, retryBuildAfter).read()
	if err != nil {
		return &Error{name, fmt.Sprintf("its build failed; an admin can run `glovebox template build %s` to try again and see why", name)}
	}
	reason := phrase.StillBuilding + ", which takes a few minutes, once"
	if _, stage, ok := strings.Cut(text[strings.LastIndex(strings.TrimSpace(text), "\n")+1:], "] "); ok {
		reason += " (" + strings.TrimSpace(stage) + ")"
	}
	return &Error{name, fmt.Sprintf("%s; try again then, or wait for it with `glovebox template build %s`", reason, name)}
}

// Build returns once the cache has a built-in template, and meanwhile writes lines of progress. The build outlasts ctx.
func (s *Store) Build(ctx context.Context, name string, lines io.Writer) error {
	if _, builtIn := recipes[name]; !builtIn {
		return fmt.Errorf("%w: %q", ErrNotFound, name)
	}
	for p, sent := s.begin(name, 0), 0; ; {
		text, ended, failure := p.read()
		if len(text) > sent {
			if _, err := io.WriteString(lines, text[sent:]); err != nil {
				return err
			}
		}
		if sent = len(text); !ended.IsZero() {
			return failure
		}
		if err := pace.Pause(ctx, 100*time.Millisecond); err != nil {
			return err
		}
	}
}
