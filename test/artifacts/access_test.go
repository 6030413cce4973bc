package artifacts

import (
	"context"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"connectrpc.com/connect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/test/stack"
)

func (c caller) download(t testing.TB, id string) (status int, header http.Header, body string) {
	t.Helper()
	req := stack.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, c.stack.URL+"/v1/artifacts/"+id+"/content", nil))(t)
	req.Header.Set("Authorization", "Bearer "+c.key)
	res, err := http.DefaultClient.Do(req)
	stack.Check(t, err)
	defer res.Body.Close()
	return res.StatusCode, res.Header, string(stack.Must(io.ReadAll(res.Body))(t))
}

func (c caller) reject(t testing.TB, id string) (*v1.Artifact, error) {
	return c.Artifacts.RejectArtifact(t.Context(), &v1.RejectArtifactRequest{Id: id})
}

func (c caller) promote(t testing.TB, id string) (*v1.Artifact, error) {
	return c.Artifacts.PromoteArtifact(t.Context(), &v1.PromoteArtifactRequest{Id: id})
}

// stageLabelled has a run of a task with a label write a file, and a link that is left out.
func (c caller) stageLabelled(t testing.TB, label string) (*v1.Run, *v1.Artifact) {
	t.Helper()
	options := glovebox.SandboxOptions{Isolation: "process", Inputs: []*v1.Input{{Name: "in", Content: []byte("secret"), Label: label}}}
	ctx, cancel := context.WithTimeout(t.Context(), stack.Patience)
	defer cancel()
	run := stack.Must(c.Run(ctx, options, bash("name=$(cat /inputs/in); cp /inputs/in $name.txt; ln -s x $name.link")))(t)
	for _, a := range c.ofRun(t, run.Id) {
		if a.Source == "outputs" {
			return run, a
		}
	}
	t.Fatalf("%v staged nothing", run)
	return nil, nil
}

func TestWhoSeesAnArtifact(t *testing.T) {
	t.Parallel()
	admin, ctx := newTenant(t), t.Context()
	maker, auditor := admin.newKey(t, "runner"), admin.newKey(t, "auditor")
	a := maker.stage(t, "<script>")
	for _, c := range []caller{maker, admin, admin.newKey(t, "approver"), auditor} {
		c.holds(t, stack.All(t, c.ListArtifacts(ctx, glovebox.ArtifactFilter{State: "staged"})), map[string]string{"report.txt": "<script>"})
	}
	colleague := admin.newKey(t, "runner")
	stack.Equal(t, "a colleague's list of the run", len(colleague.ofRun(t, a.RunId)), 0)
	for _, c := range []caller{colleague, newTenant(t)} {
		stack.Equal(t, "another's list", len(stack.All(t, c.ListArtifacts(ctx, glovebox.ArtifactFilter{}))), 0)
		for _, err := range []error{stack.ErrOf(c.GetArtifact(ctx, a.Id)), stack.ErrOf(c.reject(t, a.Id)), stack.ErrOf(c.promote(t, a.Id))} {
			stack.Refused(t, err, connect.CodeNotFound, a.Id)
		}
		status, _, _ := c.download(t, a.Id)
		stack.Equal(t, "another's download", status, http.StatusNotFound)
	}
	stack.Refused(t, stack.ErrOf(auditor.reject(t, a.Id)), connect.CodePermissionDenied)
	status, _, _ := admin.newKey(t, "agent").download(t, a.Id)
	stack.Equal(t, "an agent's download", status, http.StatusForbidden)

	for id, want := range map[string]string{a.Id: "<script>", maker.stage(t, "").Id: ""} {
		_, header, body := maker.download(t, id)
		stack.Equal(t, "the download", body, want)
		stack.Equal(t, "its header", header.Get("Content-Type")+" "+header.Get("X-Content-Type-Options")+" "+header.Get("Content-Disposition"),
			"application/octet-stream nosniff attachment")
	}
}

func TestALabelWithholdsWhatTheSandboxChose(t *testing.T) {
	t.Parallel()
	admin := newTenant(t)
	maker := admin.newKey(t, "runner")
	run, a := maker.stageLabelled(t, "hr")
	if !a.Withheld || a.Path != "" || a.Size != 0 || a.Sha256 != "" || strings.Join(a.Labels, ",") != "hr" {
		t.Errorf("a key that is not cleared sees %v", a)
	}
	for _, c := range []caller{maker, admin.newKey(t, "approver", "legal")} {
		status, _, body := c.download(t, a.Id)
		stack.Equal(t, "the download", status, http.StatusForbidden)
		stack.Contains(t, body, "labelled hr")
	}
	cleared := admin.newKey(t, "approver", "hr")
	cleared.holds(t, []*v1.Artifact{stack.Must(cleared.GetArtifact(t.Context(), a.Id))(t)}, map[string]string{"secret.txt": "secret"})

	run = stack.Must(admin.Runs.GetRun(t.Context(), &v1.GetRunRequest{Id: run.Id}))(t)
	stack.Contains(t, run.Message, "1 file (not a regular file)")
	event := admin.awaitEvent(t, "artifact.staged")
	stack.Equal(t, "the event's labels", event.Details["labels"], "hr")
	if said := run.Message + event.String(); strings.Contains(said, "secret") || strings.Contains(said, hashOf("secret")) {
		t.Errorf("the message or the event tells: %s", said)
	}
}

func TestRejectingDeletesTheBytes(t *testing.T) {
	t.Parallel()
	admin := newTenant(t)
	a := admin.stage(t, "bad")
	for range 2 {
		stack.Equal(t, "the state", stack.Must(admin.reject(t, a.Id))(t).State, "rejected")
	}
	stack.Equal(t, "staged objects", len(admin.objects("staging")), 0)
	stack.Refused(t, stack.ErrOf(admin.read(t, a.Id)), connect.CodeFailedPrecondition, "rejected")
	stack.Equal(t, "the event's artifact", admin.awaitEvent(t, "artifact.rejected").Details["artifact"], a.Id)
}

func TestAReviewerNeverReadsOtherBytes(t *testing.T) {
	t.Parallel()
	admin := newTenant(t)
	a := admin.stage(t, "pay 100")
	stack.Check(t, os.WriteFile(filepath.Join(admin.folder("staging"), a.Id), []byte("pay 900"), 0o600))
	if status, _, body := admin.download(t, a.Id); status == http.StatusOK || !strings.Contains(body, "were changed") {
		t.Errorf("the download gave %d and %q", status, body)
	}
}

func TestADeletedTenantsBytesGo(t *testing.T) {
	t.Parallel()
	admin := newTenant(t)
	admin.stage(t, "old")
	admin.awaitObjects(t, "staging", 1)
	stack.Must(admin.stack.Client.Tenants.DeleteTenant(t.Context(), &v1.DeleteTenantRequest{Name: admin.tenant}))(t)
	admin.awaitObjects(t, "staging", 0)
}
