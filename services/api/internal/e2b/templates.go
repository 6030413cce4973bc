package e2b

import (
	"context"
	"net/http"
	"slices"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/ids"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

const (
	baseTemplate = "base"
	dataTemplate = "data"
	// dataMemoryMiB leaves a kernel room for pandas and a chart.
	dataMemoryMiB = 1024
	// defaultTag is what E2B takes a name without a tag to have.
	defaultTag = ":default"
)

// interpreterTemplates are the names by which the code interpreter's clients ask for their template.
var interpreterTemplates = []string{"code-interpreter-v1", "code-interpreter"}

// source is what a sandbox starts from. It has one of its fields.
type source struct {
	template string
	snapshot *v1.Snapshot
}

// sourceOf reads what E2B calls a template: a snapshot's id, a template, an interpreter's name, or else a snapshot's name.
func (a *Adapter) sourceOf(ctx context.Context, name string) (from source, err error) {
	if err := text("templateID", name); err != nil {
		return from, err
	}
	name = strings.TrimSuffix(name, defaultTag)
	switch {
	case name == baseTemplate:
		return source{template: name}, nil
	case ids.Snapshot.Valid(name):
		from.snapshot, err = a.api.Snapshots.GetSnapshot(ctx, &v1.GetSnapshotRequest{Id: name})
		return from, err
	}
	_, err = a.api.Templates.GetTemplate(ctx, &v1.GetTemplateRequest{Name: name})
	if code := connect.CodeOf(err); code != connect.CodeNotFound && code != connect.CodeInvalidArgument {
		return source{template: name}, err
	}
	if slices.Contains(interpreterTemplates, name) {
		return source{template: dataTemplate}, nil
	}
	for snapshot, err := range a.ownSnapshotsNamed(ctx, name) {
		return source{snapshot: snapshot}, err
	}
	return from, fault.New(connect.CodeNotFound,
		"template %.128q was not found; `glovebox template list` shows the tenant's, and `glovebox template build` makes one from a Dockerfile", name)
}

// isFrom reports whether a sandbox was made from what a client calls name.
func isFrom(s *v1.Sandbox, name string) bool {
	name = strings.TrimSuffix(name, defaultTag)
	return name == s.Template || name == s.SnapshotId || s.Template == dataTemplate && slices.Contains(interpreterTemplates, name)
}

func (a *Adapter) findTemplate(w http.ResponseWriter, r *http.Request) error {
	from, err := a.sourceOf(r.Context(), r.PathValue("name"))
	if err == nil {
		writeJSON(w, http.StatusOK, map[string]any{"templateID": from.template + from.snapshot.GetId(), "public": false})
	}
	return err
}
