// Package builds makes templates from a Dockerfile's instructions. Each runs in
// an ordinary sandbox of the tenant, through the same calls as any other
// command, and what it changed comes back as a layer that is checked like an upload.
package builds

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/dockerfile"
	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/layer"
	"github.com/glovebox-dev/glovebox/internal/manifest"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/idempotency"
	"github.com/glovebox-dev/glovebox/services/api/internal/permits"
	"github.com/glovebox-dev/glovebox/services/api/internal/templates"
)

// Defaults of a build. A tenant's lower limits take their place.
const (
	defaultTimeout   = 30 * time.Minute
	defaultMemoryMiB = 1024
	defaultDiskMiB   = 4096
)

// Service is the domain of builds.
type Service struct {
	Templates *templates.Service
	Compute   *compute.Service
	Permits   *permits.Service
}

// build is one of them under way.
type build struct {
	*Service
	caller *auth.Principal
	req    *v1.BuildTemplateRequest
	send   func(*v1.BuildEvent) error
	policy string
	file   *dockerfile.File

	// made is the template so far, and args the variables that only its steps have.
	made manifest.Manifest
	args map[string]string
	// ownCmd is set once the Dockerfile has had a CMD.
	ownCmd bool
	step   *v1.BuildStep

	// sandboxID is the live sandbox whose files are those of made, if there is one. It started from startedFrom.
	sandboxID, startedFrom string
	taskID                 string
}

// Build sends each step and its output, and returns the template.
func (s *Service) Build(ctx context.Context, p *auth.Principal, req *v1.BuildTemplateRequest, claim idempotency.Claim, send func(*v1.BuildEvent) error) (*v1.Template, error) {
	b := &build{Service: s, caller: p, req: req, send: send, args: map[string]string{}}
	if templates.IsBuiltIn(req.Name) && req.Dockerfile == "" && req.From == "" && len(req.Steps) == 0 && req.Image == nil && req.Start == nil {
		return s.Templates.BuildBuiltIn(ctx, req.Name, b.note)
	}
	timeout, err := admit.Lifetime("timeout", req.Timeout, defaultTimeout, &p.Tenant)
	if err := cmp.Or(templates.CheckName(req.Name), err, b.parse(), b.choosePolicy(ctx)); err != nil {
		return nil, err
	}
	return s.Templates.Once(ctx, p, req.Name, claim, func() (*templates.Stored, error) {
		bounded, cancel := context.WithTimeout(ctx, timeout)
		defer cancel()
		defer b.endSandbox(ctx)
		if err := b.run(bounded); err != nil {
			// The sandbox's own life ends at about the same moment.
			if deadline, _ := bounded.Deadline(); time.Until(deadline) < time.Second && ctx.Err() == nil {
				err = fault.New(connect.CodeDeadlineExceeded, "the build took longer than its timeout of %s", timeout)
			}
			return nil, b.blame(err)
		}
		details := map[string]string{events.Private + "steps_sha256": events.SHA256(req.Dockerfile + strings.Join(req.Steps, "\n"))}
		if b.taskID != "" {
			details["task"] = b.taskID
		}
		return s.Templates.Publish(ctx, p, req.Name, b.made, claim, "template.built", details)
	})
}

func (b *build) parse() (err error) {
	field := "steps"
	switch req := b.req; {
	case req.Dockerfile != "" && (req.From != "" || len(req.Steps) > 0):
		return fault.Invalid("dockerfile", "cannot go with from or steps; give one or the other")
	case req.Dockerfile != "":
		field = "dockerfile"
		b.file, err = dockerfile.Parse(req.Dockerfile, req.Args)
	case req.From == "" && len(req.Steps) == 0 && req.Image == nil && req.Start == nil:
		return fault.Invalid("dockerfile", "there is nothing to build; give a Dockerfile or steps")
	default:
		b.file, err = dockerfile.ParseSteps(cmp.Or(req.From, manifest.Base), req.Steps)
	}
	if err != nil {
		return fault.Invalid(field, "%v", err)
	}
	return nil
}

func (b *build) run(ctx context.Context) (err error) {
	if b.made, err = b.from(ctx); err != nil {
		return err
	}
	b.made.Unfinished = false
	for i, instruction := range b.file.Instructions {
		b.step = &v1.BuildStep{Number: uint32(i + 1), Total: uint32(len(b.file.Instructions)), Instruction: instruction.Text}
		if err := b.follow(ctx, instruction); err != nil {
			return err
		}
		if err := b.Templates.Check(b.made); err != nil {
			return err
		}
	}
	b.step = nil
	b.endSandbox(ctx)
	if err := templates.SetStart(&b.made, b.req.Start); err != nil {
		return err
	}
	return b.try(ctx)
}

func (b *build) from(ctx context.Context) (manifest.Manifest, error) {
	tenant, name := b.caller.Tenant.Name, b.file.From
	switch {
	case b.req.Image != nil:
		return b.Templates.FromImage(ctx, tenant, b.req.Image)
	case name == dockerfile.Scratch:
		base, err := b.Templates.Get(ctx, b.caller, manifest.Base)
		return manifest.Manifest{Tenant: tenant, Architecture: base.GetArchitecture()}, err
	case templates.IsBuiltIn(name):
		return b.Templates.FromBuiltIn(ctx, tenant, name, b.note)
	}
	found, err := b.Templates.Find(ctx, tenant, name)
	if connect.CodeOf(err) == connect.CodeNotFound {
		return manifest.Manifest{}, fault.New(connect.CodeNotFound, "FROM: template %.200q was not found; if it is an image, upload it and give it as `image`, as `glovebox template build` does", name)
	} else if err != nil {
		return manifest.Manifest{}, err
	}
	return found.Manifest, nil
}

// blame names the step that an error came from.
func (b *build) blame(err error) error {
	var reason string
	code := connect.CodeInvalidArgument
	if known, ok := errors.AsType[*connect.Error](err); ok {
		code, reason = known.Code(), known.Message()
	} else if bad, ok := errors.AsType[*layer.Error](err); ok {
		reason = bad.Reason
	} else if bad, ok := errors.AsType[*dockerfile.Error](err); ok {
		reason = bad.Reason
	} else {
		return err
	}
	if b.step == nil {
		return fault.New(code, "%s", reason)
	}
	where := fmt.Sprintf("step %d of %d", b.step.Number, b.step.Total)
	if b.req.Dockerfile != "" {
		where += fmt.Sprintf(", line %d", b.file.Instructions[b.step.Number-1].Line)
	}
	return fault.New(code, "%s (%.120s): %s", where, b.step.Instruction, reason)
}

func (b *build) note(line string) error {
	return b.send(&v1.BuildEvent{Event: &v1.BuildEvent_Note{Note: line}})
}

func (b *build) announce(cached bool) error {
	b.step.Cached = cached
	return b.send(&v1.BuildEvent{Event: &v1.BuildEvent_Step{Step: b.step}})
}

// variables are those of a step: the template's, over the build's arguments.
func (b *build) variables() map[string]string {
	all := maps.Clone(b.args)
	for _, variable := range b.made.Env {
		name, value, _ := strings.Cut(variable, "=")
		all[name] = value
	}
	return all
}

// change takes a step that changes files. inputs are all that decides its result, beyond the files so far.
func (b *build) change(ctx context.Context, inputs any, do func() error) error {
	encoded, err := json.Marshal([]any{manifest.Version, b.made.Layers, b.made.User, inputs})
	if err != nil {
		return err
	}
	key := fmt.Sprintf("%x", sha256.Sum256(encoded))
	// Once a sandbox is live, a cached result would not be in it.
	if b.sandboxID == "" && !b.req.NoCache {
		if row, cached, err := b.Templates.CachedStep(ctx, b.caller.Tenant.Name, key); err != nil {
			return err
		} else if cached {
			b.made.Layers = append(slices.Clip(b.made.Layers), templates.Described(row))
			return b.announce(true)
		}
	}
	if err := b.announce(false); err != nil {
		return err
	}
	if err := b.needSandbox(ctx); err != nil {
		return err
	}
	if err := do(); err != nil {
		return err
	}
	row, err := b.capture(ctx, key)
	b.made.Layers = append(slices.Clip(b.made.Layers), templates.Described(row))
	return err
}
