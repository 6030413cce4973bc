package templates

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"connectrpc.com/connect"
	oci "github.com/google/go-containerregistry/pkg/v1"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/images"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func buildArgs(more ...string) []string {
	return append([]string{"template", "build", "--isolation=process", "--disk=64MiB", "app"}, more...)
}

func steps(instructions ...string) *gloveboxv1.BuildTemplateRequest {
	return &gloveboxv1.BuildTemplateRequest{Name: "app", From: "shell", Steps: instructions, Isolation: "process", DiskMib: 64}
}

func (n tenant) noSandboxes(t *testing.T) {
	t.Helper()
	stack.Eventually(t, func() error {
		live, err := n.Sandboxes.ListSandboxes(t.Context(), &gloveboxv1.ListSandboxesRequest{})
		if err == nil && len(live.Items) > 0 {
			return fmt.Errorf("%v is live", live.Items)
		}
		return err
	})
}

func TestADockerfileIsBuiltAndItsStepsCached(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	from := images.Serve(t, "", "").Push(t, "from", images.New(t, oci.Config{Env: []string{"PATH=/bin"}}, images.Shell(t)))
	folder := folderOf(t, map[string]string{
		".dockerignore": "**/*.key\n", "needs.txt": "needs\n", "src/main": "one\n", "src/private.key": "",
		"tools.tar": string(images.NewLayer(t, images.File("tool", "tool\n"))),
		"Dockerfile": `ARG IMAGE
FROM $IMAGE
ARG WHO=nobody
ENV GREETING="hello ${WHO}" \
    # A comment inside.
    PATH=/opt:$PATH
COPY needs.txt /tmp/
ADD tools.tar /opt
RUN echo "app:x:2000:2000::/app:/bin/sh" >>/etc/passwd; echo first ran for $WHO
WORKDIR /app
COPY --chown=app --chmod=600 src .
RUN cat /tmp/needs.txt >needs; chown app .; ln needs twin
USER app
RUN id -un >who; echo kept >/workspace/note
CMD cat main >/tmp/started; sleep 600
`,
	})
	args := buildArgs(folder, "--build-arg=IMAGE="+from, "--build-arg=WHO=you", "--ready=cat /tmp/started")
	const look = `echo $GREETING $PATH "$WHO" * /tmp/* $(stat -c %a:%U main) $(stat -c %h twin); cat /tmp/started needs who /opt/tool /workspace/note`
	const want = "hello you /opt:/bin  main needs twin who /tmp/started 600:app 2\n%s\nneeds\napp\ntool\nkept\n"
	first := n.ok(t, args...)
	stack.Contains(t, first.Stderr, "[3/11] COPY needs.txt /tmp/\n", "\n  first ran for you\n")
	stack.Equal(t, "the template", n.output(t, "app", look), fmt.Sprintf(want, "one"))

	check(t, os.Chtimes(folder+"/src/main", time.Time{}, time.Now().Add(time.Hour)))
	again := n.ok(t, args...)
	stack.Equal(t, "the digest", again.Stdout, first.Stdout)
	stack.Equal(t, "cached steps", strings.Count(again.Stderr, "(cached)"), 7)

	check(t, os.WriteFile(folder+"/src/main", []byte("two\n"), 0o644))
	stack.Equal(t, "cached steps after a change", strings.Count(n.ok(t, args...).Stderr, "(cached)"), 4)
	stack.Equal(t, "the changed template", n.output(t, "app", look), fmt.Sprintf(want, "two"))
	stack.Equal(t, "cached steps with --no-cache", strings.Count(n.ok(t, append(args, "--no-cache")...).Stderr, "(cached)"), 0)
	stack.Equal(t, "another tenant's cached steps", strings.Count(newTenant(t).ok(t, args...).Stderr, "(cached)"), 0)
	n.noSandboxes(t)
}

func TestAFailedStepNamesItself(t *testing.T) {
	t.Parallel()
	n := withShell(t)
	for dockerfile, phrases := range map[string][]string{
		"FROM shell\nRUN true\n\nRUN echo why; exit 3": {"  why\n", "step 2 of 2, line 4 (RUN echo why; exit 3): the command exited with 3"},
		"FROM shell\nCOPY missing /":                   {"line 2", `"missing" is not in the context`},
		"FROM shell\nCOPY ../outside /":                {"outside the context"},
		"FROM shell\nUSER ghost\nRUN true":             {`USER "ghost" is not in /etc/passwd`},
		"FROM shell\nCMD echo broken; exit 4":          {"its start command exited with 4", "broken"},
		"FROM shell\nFROM shell":                       {"line 2: a second FROM"},
		"FROM mistyped":                                {"there is no template or file mistyped"},
	} {
		args := buildArgs(folderOf(t, map[string]string{"Dockerfile": dockerfile}))
		if strings.Contains(dockerfile, "CMD") {
			args = append(args, "--ready=false")
		}
		n.fails(t, args, phrases...)
	}
	n.fails(t, buildArgs("--from=shell", "--step=RUN sleep 600", "--timeout=1s"), "step 1 of 1", "its timeout of 1s")
	stack.Refused(t, stack.ErrOf(n.GetTemplate(t.Context(), "app")), connect.CodeNotFound)
	n.noSandboxes(t)
}

func TestABuildIsHeldToItsTenantsRules(t *testing.T) {
	t.Parallel()
	n := withShell(t)
	wide := steps("RUN true")
	wide.Policy = "egress: {allow: [{host: packages.example}]}"
	stack.Refused(t, stack.ErrOf(n.BuildTemplate(t.Context(), wide, nil)), connect.CodePermissionDenied, "ceiling")
	wide.Policy = "files: {deny: [/etc/passwd]}"
	stack.Refused(t, stack.ErrOf(n.BuildTemplate(t.Context(), wide, nil)), connect.CodeInvalidArgument, "files.deny")

	// A declared risk waits at the gate.
	check(t, stack.ErrOf(n.instance.Client.Tenants.UpdateTenant(t.Context(), &gloveboxv1.UpdateTenantRequest{Name: n.Name, Settings: &gloveboxv1.TenantSettings{TwoPerson: new(false)}})))
	wide.Policy = "risk: [deploy]"
	asked := 0
	check(t, stack.ErrOf(n.BuildTemplate(t.Context(), wide, func(event *glovebox.BuildEvent) {
		if rest, ok := strings.CutPrefix(event.GetNote(), "Waiting for approval "); ok {
			id, _, _ := strings.Cut(rest, ";")
			asked++
			n.ok(t, "approval", "approve", id)
		}
	})))
	stack.Equal(t, "approvals", asked, 1)

	check(t, stack.ErrOf(n.instance.Client.Tenants.UpdateTenant(t.Context(), &gloveboxv1.UpdateTenantRequest{Name: n.Name, Settings: &gloveboxv1.TenantSettings{MinIsolation: new("microvm")}})))
	stack.Eventually(t, func() error {
		if _, err := n.BuildTemplate(t.Context(), steps("RUN :"), nil); err == nil || !strings.Contains(err.Error(), "microvm") {
			return fmt.Errorf("a build below the floor: %w", err)
		}
		return nil
	})
}

func TestABuildDoesNotLaunderALabel(t *testing.T) {
	t.Parallel()
	n := withShell(t)
	request := steps("RUN echo waiting; until cat /inputs/list >/list 2>/dev/null; do sleep 0.05; done")
	label := func(event *glovebox.BuildEvent) {
		if len(event.GetOutput()) > 0 {
			live, err := n.Sandboxes.ListSandboxes(t.Context(), &gloveboxv1.ListSandboxesRequest{})
			check(t, err)
			check(t, stack.ErrOf(n.Sandbox(live.Items[0].Id).AddInputWith(t.Context(), "list", strings.NewReader("names"), glovebox.InputOptions{Label: "confidential"})))
		}
	}
	for range 2 { // Nor is the step cached.
		stack.Refused(t, stack.ErrOf(n.BuildTemplate(t.Context(), request, label)), connect.CodeFailedPrecondition, "got the label confidential")
	}
}

func TestABuildOnBase(t *testing.T) {
	t.Parallel()
	n := newTenant(t)
	n.ok(t, buildArgs("--step", `RUN python3 -c "open('/etc/issue', 'w').write('built')"; rm /usr/bin/jq`)...)
	const look = "cat /etc/issue; command -v jq; echo $LANG"
	stack.Equal(t, "the template", n.output(t, "app", look), "builtC.UTF-8\n")
	stack.Contains(t, n.output(t, "base", look), "Debian", "/usr/bin/jq")
	stack.Equal(t, "building base", n.ok(t, "template", "build", "base").Stdout, strings.Fields(n.ok(t, "template", "get", "base").Stdout)[3]+"\n")
}
