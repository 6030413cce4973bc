package templates

import (
	"bytes"
	"compress/gzip"
	"crypto/rand"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"connectrpc.com/connect"
	"github.com/google/go-containerregistry/pkg/name"
	oci "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/images"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func TestEverySourceGivesTheSameTemplate(t *testing.T) {
	t.Parallel()
	n, folder := newTenant(t), t.TempDir()
	image := images.New(t, oci.Config{Env: []string{"A=b"}, WorkingDir: "/d"}, images.Shell(t),
		images.NewLayer(t, images.File("d/kept", "1"), images.File("d/gone", "2"), images.HardLink("d/twin", "d/gone"), images.File("d/sub/hidden", "")),
		images.NewLayer(t, images.File("d/.wh.gone", ""), images.File("d/sub/new", ""), images.File("d/sub/.wh..wh..opq", "")))
	index := mutate.AppendManifests(empty.Index,
		mutate.IndexAddendum{Add: images.New(t, oci.Config{}, images.NewLayer(t)), Descriptor: oci.Descriptor{Platform: &oci.Platform{OS: "linux", Architecture: "s390x"}}},
		mutate.IndexAddendum{Add: image, Descriptor: oci.Descriptor{Platform: &oci.Platform{OS: "linux", Architecture: runtime.GOARCH}}})
	tag, err := name.NewTag("registry.example/app:1")
	check(t, err)
	check(t, stack.ErrOf(layout.Write(folder+"/layout", index)))
	check(t, exec.Command("tar", "-czf", folder+"/layout.tar.gz", "-C", folder+"/layout", ".").Run())
	check(t, tarball.WriteToFile(folder+"/saved.tar", tag, image))

	digest := n.ok(t, "template", "import", "app", images.Serve(t, "", "").Push(t, "app", index)).Stdout
	for _, source := range []string{"layout", "layout.tar.gz", "saved.tar"} {
		stack.Equal(t, source, n.ok(t, "template", "import", "app", filepath.Join(folder, source)).Stdout, digest)
	}
	stack.Equal(t, "the files", n.output(t, "app", "echo $A $PWD $(id -un) * sub/*; cat kept twin"), "b /d user kept sub twin sub/new\n12")

	check(t, os.WriteFile(folder+"/plain.tar", images.Shell(t), 0o644))
	n.ok(t, "template", "import", "plain", folder+"/plain.tar")
	stack.Equal(t, "a plain root", n.output(t, "plain", "echo $PWD"), "/workspace\n")
	n.fails(t, []string{"template", "import", "app", folder + "/saved.tar", "--arch", "s390x"}, "one for linux/s390x is needed")
	n.fails(t, []string{"template", "import", "app", "mistyped"}, "give its tag too")
	n.fails(t, []string{"template", "import", "base", folder + "/plain.tar"}, "built-in")
}

func TestAPrivateRegistrysLoginStaysWithTheCaller(t *testing.T) {
	t.Parallel()
	n, password := newTenant(t), rand.Text()
	registry := images.Serve(t, "ada", password)
	args := []string{"template", "import", "app", registry.Push(t, "app", images.New(t, oci.Config{User: "root"}, images.Shell(t)))}
	n.fails(t, args, "the registry refused (401)", "docker login")
	given := n.cli(t, password+"\n", nil, append(args, "--username", "ada", "--password-stdin")...)
	stored := n.cli(t, "", []string{"DOCKER_CONFIG=" + folderOf(t, map[string]string{
		"config.json": fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, registry.Host, base64.StdEncoding.EncodeToString([]byte("ada:"+password))),
	})}, args...)
	stack.Equal(t, "with a login", given.Stderr+stored.Stderr, "")
	stack.Equal(t, "the password is in the log", strings.Contains(n.instance.Log(), password), false)

	// USER root holds in a new sandbox and in a live one.
	stack.Equal(t, "the user", n.output(t, "app", "id -u"), "0\n")
	sandbox, err := n.CreateSandbox(t.Context(), on("app"))
	check(t, err)
	run, err := sandbox.Exec(t.Context(), sh("id -u"))
	check(t, err)
	stack.Equal(t, "the user in a live sandbox", run.Stdout, "0\n")
}

func TestBadArchivesAreRefused(t *testing.T) {
	t.Parallel()
	s := stack.Start(t, "--max-template-mib=8", "--max-templates-mib=2", "--pool-min=-1")
	n := s.NewTenant(t)
	var bomb bytes.Buffer
	packed := gzip.NewWriter(&bomb)
	check(t, stack.ErrOf(packed.Write(images.NewLayer(t, images.File("zeros", strings.Repeat("\x00", 9<<20))))))
	check(t, packed.Close())
	half := images.NewLayer(t, images.File("half", strings.Repeat("\x00", 5<<20)))
	for want, layers := range map[string][]images.Layer{
		`"../../escaped" escapes the root`:        {images.NewLayer(t, images.File("../../escaped", ""))},
		`hard link "stolen"`:                      {images.NewLayer(t, images.HardLink("stolen", "../outside"))},
		`lies below "out"`:                        {images.NewLayer(t, images.Link("out", "/"), images.File("out/escaped", ""))},
		"archive: it unpacks to more than 8 MiB":  {bomb.Bytes()},
		"template: it unpacks to more than 8 MiB": {half, half},
		"not a whole tar archive":                 {half[:1<<20]},
		"cut short":                               {nil},
	} {
		stack.Refused(t, stack.ErrOf(n.ImportTemplate(t.Context(), "bad", images.Local(layers...), nil)), connect.CodeInvalidArgument, want)
	}
	stack.Refused(t, stack.ErrOf(n.GetTemplate(t.Context(), "bad")), connect.CodeNotFound)

	// Deleting a template gives its room back at once.
	noise := func() glovebox.Image {
		content := make([]byte, 1200<<10)
		_, _ = rand.Read(content)
		return images.Local(images.NewLayer(t, images.File("noise", string(content))))
	}
	check(t, stack.ErrOf(n.ImportTemplate(t.Context(), "first", noise(), nil)))
	stack.Refused(t, stack.ErrOf(n.ImportTemplate(t.Context(), "second", noise(), nil)), connect.CodeResourceExhausted, "may store 2 MiB")
	check(t, n.DeleteTemplate(t.Context(), "first"))
	check(t, stack.ErrOf(n.ImportTemplate(t.Context(), "second", noise(), nil)))

	// A damaged object is noticed by the host, and a deleted tenant's objects go.
	objects := func() []string {
		found, err := filepath.Glob(filepath.Join(s.Data, "artifacts/templates", n.Name, "*"))
		check(t, err)
		return found
	}
	for _, object := range objects() {
		_ = os.Truncate(object, 100) // Some are being erased.
	}
	stack.Refused(t, stack.ErrOf(n.Run(t.Context(), on("second"), sh("true"))), connect.CodeFailedPrecondition, "damaged")
	check(t, stack.ErrOf(s.Client.Tenants.DeleteTenant(t.Context(), &gloveboxv1.DeleteTenantRequest{Name: n.Name})))
	stack.Eventually(t, func() error {
		if left := objects(); len(left) > 0 {
			return fmt.Errorf("%s are left", left)
		}
		return nil
	})
}

func TestATemplateIsItsTenantsAlone(t *testing.T) {
	t.Parallel()
	owner, stranger, secret := newTenant(t), newTenant(t), images.NewLayer(t, images.File("secret", "theirs"))
	made, err := owner.ImportTemplate(t.Context(), "app", images.Local(images.Shell(t), secret), nil)
	check(t, err)
	stack.Equal(t, "by its digest", owner.output(t, made.Digest, "cat /secret"), "theirs") // Now the host has it.
	for _, name := range []string{"app", made.Digest} {
		stack.Refused(t, stack.ErrOf(stranger.Run(t.Context(), on(name), sh("true"))), connect.CodeNotFound)
		stack.Refused(t, stack.ErrOf(stranger.GetTemplate(t.Context(), name)), connect.CodeNotFound)
		stack.Refused(t, stack.ErrOf(stranger.BuildTemplate(t.Context(), &gloveboxv1.BuildTemplateRequest{Name: "copy", From: name}, nil)), connect.CodeNotFound)
	}
	layer, err := owner.UploadLayer(t.Context(), secret.Open)
	check(t, err)
	request := &gloveboxv1.ImportTemplateRequest{Name: "copy", Image: &gloveboxv1.Image{Layers: []string{layer}}}
	stack.Refused(t, stack.ErrOf(stranger.Templates.ImportTemplate(t.Context(), request)), connect.CodeNotFound)
	hosts, err := owner.instance.Client.Fleet.ListHosts(t.Context(), &gloveboxv1.ListHostsRequest{})
	check(t, err)
	stack.Equal(t, "a list shows it", strings.Contains(stranger.ok(t, "template", "list").Stdout+hosts.String(), made.Digest), false)

	same, err := stranger.ImportTemplate(t.Context(), "app", images.Local(images.Shell(t), secret), nil)
	check(t, err)
	stack.Equal(t, "two tenants share a digest", same.Digest == made.Digest, false)
}

func TestANameMovesAndALiveSandboxGoesOn(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	version := func(text string) {
		check(t, stack.ErrOf(n.ImportTemplate(t.Context(), "app", images.Local(images.Shell(t), images.NewLayer(t, images.File("version", text))), nil)))
	}
	version("1")
	old, err := n.CreateSandbox(t.Context(), on("app"))
	check(t, err)
	version("2")
	stack.Equal(t, "a new sandbox", n.output(t, "app", "cat /version"), "2")
	n.ok(t, "template", "delete", "app")
	stack.Refused(t, stack.ErrOf(n.Run(t.Context(), on("app"), sh("true"))), connect.CodeNotFound, "glovebox template list")
	run, err := old.Exec(t.Context(), sh("cat /version"))
	check(t, err)
	stack.Equal(t, "the old sandbox", run.Stdout, "1")
}

func TestImportOverREST(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	post := func(path string, body io.Reader) (reply struct{ Digest string }) {
		request, err := http.NewRequestWithContext(t.Context(), http.MethodPost, n.URL()+path, body)
		check(t, err)
		request.Header = http.Header{"Authorization": {"Bearer " + n.Key}, "Content-Type": {"application/json"}}
		response, err := http.DefaultClient.Do(request)
		check(t, err)
		defer response.Body.Close()
		stack.Equal(t, path, response.StatusCode, http.StatusOK)
		check(t, json.NewDecoder(response.Body).Decode(&reply))
		return reply
	}
	layer := post("/v1/layers", bytes.NewReader(images.Shell(t))).Digest
	made := post("/v1/templates", strings.NewReader(`{"name": "app", "image": {"layers": ["`+layer+`"], "env": ["A=b"]}}`))
	stack.Equal(t, "the variable", n.output(t, made.Digest, "echo $A"), "b\n")
}

func TestARepeatMakesNothingAndEachActIsLogged(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	importing, building := glovebox.WithIdempotencyKey(t.Context(), "import"), glovebox.WithIdempotencyKey(t.Context(), "build")
	digests := map[string]bool{}
	for range 2 {
		imported, err := n.ImportTemplate(importing, "shell", images.Local(images.Shell(t)), nil)
		check(t, err)
		request := steps("RUN cat /proc/sys/kernel/random/uuid >/unique")
		request.NoCache = true
		built, err := n.BuildTemplate(building, request, nil)
		check(t, err)
		digests[imported.Digest], digests[built.Digest] = true, true
	}
	stack.Equal(t, "templates", len(digests), 2)
	stack.Refused(t, stack.ErrOf(n.ImportTemplate(importing, "other", images.Local(images.Shell(t)), nil)), connect.CodeAlreadyExists, "Idempotency-Key")
	check(t, n.DeleteTemplate(t.Context(), "app"))
	var log string
	stack.Eventually(t, func() error {
		if log = n.ok(t, "audit", "list", "--json").Stdout; !strings.Contains(log, "template.deleted") {
			return errors.New("the deletion is not in the log")
		}
		return nil
	})
	for kind, want := range map[string]int{"uploaded": 3, "imported": 1, "built": 1} {
		stack.Equal(t, kind, strings.Count(log, `"template.`+kind+`"`), want)
	}
}
