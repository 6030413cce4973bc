// Package artifacts tests staging and promotion on a real instance.
package artifacts

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestMain(m *testing.M) {
	stack.Main(m, "--max-artifact-mib=4", "--max-outputs-mib=8", "--max-staged-mib=10")
}

var process = glovebox.SandboxOptions{Isolation: "process"}

func hashOf(content string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(content))) }

func bash(script string) glovebox.Command {
	return glovebox.Command{Args: []string{"bash", "-c", "cd /outputs; " + script}}
}

// caller is a key, and a client that holds it.
type caller struct {
	*glovebox.Client
	stack       *stack.Stack
	tenant, key string
}

func operator(s *stack.Stack) caller { return caller{s.Client, s, "default", s.Key} }

// newTenant returns the admin of a new tenant of the shared instance.
func newTenant(t testing.TB) caller {
	t.Helper()
	s := stack.Shared(t)
	tenant := s.NewTenant(t)
	return caller{tenant.Client, s, tenant.Name, tenant.Key}
}

// newKey returns a caller of the same tenant, whose key belongs to somebody else.
func (c caller) newKey(t testing.TB, role string, cleared ...string) caller {
	t.Helper()
	key := stack.Must(c.stack.Client.CreateKey(t.Context(), &v1.CreateKeyRequest{Tenant: c.tenant, Role: role, Owner: "the " + role, Cleared: cleared}))(t)
	return caller{c.stack.ClientFor(t, key.GetKey()), c.stack, c.tenant, key.GetKey()}
}

// stage has a new run write one file.
func (c caller) stage(t testing.TB, content string) *v1.Artifact {
	t.Helper()
	run := stack.Must(c.Run(t.Context(), process, bash("printf '"+content+"' >report.txt")))(t)
	artifacts := c.ofRun(t, run.Id)
	if len(artifacts) != 1 {
		t.Fatalf("%v staged %v", run, artifacts)
	}
	return artifacts[0]
}

func (c caller) ofRun(t testing.TB, id string) []*v1.Artifact {
	t.Helper()
	return stack.All(t, c.ListArtifacts(t.Context(), glovebox.ArtifactFilter{RunID: id}))
}

func (c caller) read(t testing.TB, id string) (string, error) {
	var content strings.Builder
	_, err := c.ReadArtifact(t.Context(), id, &content)
	return content.String(), err
}

// holds fails the test unless artifacts are these files below /outputs, with their sizes, hashes and bytes.
func (c caller) holds(t testing.TB, artifacts []*v1.Artifact, files map[string]string) {
	t.Helper()
	var names []string
	for _, a := range artifacts {
		name := strings.TrimPrefix(a.Path, "/outputs/")
		if names = append(names, name); a.Size != uint64(len(files[name])) || a.Sha256 != hashOf(files[name]) || stack.Must(c.read(t, a.Id))(t) != files[name] {
			t.Errorf("%v does not hold %.40q", a, files[name])
		}
	}
	slices.Sort(names)
	stack.Equal(t, "the artifacts", fmt.Sprint(names), fmt.Sprint(slices.Sorted(maps.Keys(files))))
}

func (c caller) awaitState(t testing.TB, id, state string) (a *v1.Artifact) {
	t.Helper()
	stack.Eventually(t, func() (err error) {
		if a, err = c.GetArtifact(t.Context(), id); err == nil && a.State != state {
			err = fmt.Errorf("%v is not %s", a, state)
		}
		return err
	})
	return a
}

// awaitEvent returns the tenant's first event of a type.
func (c caller) awaitEvent(t testing.TB, kind string) *v1.Event {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), stack.Patience)
	defer cancel()
	for event, err := range c.WatchEvents(ctx, glovebox.EventFilter{After: "0"}) {
		if stack.Check(t, err); event.Type == kind {
			return event
		}
	}
	t.Fatalf("there is no event %s", kind)
	return nil
}

// folder is the tenant's part of a bucket in the data folder.
func (c caller) folder(bucket string) string {
	return filepath.Join(c.stack.DataPath("artifacts"), bucket, c.tenant)
}

func (c caller) objects(bucket string) (names []string) {
	// The folder is missing until it has had an object.
	_ = fs.WalkDir(os.DirFS(c.folder(bucket)), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			names = append(names, name)
		}
		return err
	})
	return names
}

func (c caller) awaitObjects(t testing.TB, bucket string, count int) {
	t.Helper()
	stack.Eventually(t, func() error {
		if names := c.objects(bucket); len(names) != count {
			return fmt.Errorf("the %s bucket holds %v, want %d objects", bucket, names, count)
		}
		return nil
	})
}
