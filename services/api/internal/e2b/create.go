package e2b

import (
	"cmp"
	"context"
	"encoding/json"
	"net/http"
	"time"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/phrase"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
)

const (
	// patience is how long a call waits for a template's build or an approval. Clients give up after 60 seconds.
	patience      = 50 * time.Second
	askAgainEvery = time.Second
)

type createRequest struct {
	Template        string            `json:"templateID"`
	Timeout         *int32            `json:"timeout"`
	CPUCount        uint32            `json:"cpuCount"`
	MemoryMB        uint32            `json:"memoryMB"`
	Metadata        map[string]string `json:"metadata"`
	Env             map[string]string `json:"envVars"`
	AutoPause       bool              `json:"autoPause"`
	AutoPauseMemory *bool             `json:"autoPauseMemory"`
	AutoResume      struct {
		Enabled bool `json:"enabled"`
	} `json:"autoResume"`
	Internet *bool   `json:"allow_internet_access"`
	Network  network `json:"network"`

	MCP       json.RawMessage `json:"mcp"`
	IAM       json.RawMessage `json:"iam"`
	Volumes   json.RawMessage `json:"volumeMounts"`
	Retention json.RawMessage `json:"pausedRetentionSeconds"`
}

// check refuses what cannot be honored.
func (c *createRequest) check() error {
	switch {
	case isSet(c.MCP):
		return noMCP.err()
	case isSet(c.IAM):
		return noSecrets.err()
	case isSet(c.Volumes):
		return noVolumes.err()
	case isSet(c.Retention):
		return noRetention.err()
	case c.AutoPause && isFalse(c.AutoPauseMemory):
		return noReboot.err()
	}
	return c.Network.check()
}

func isFalse(option *bool) bool { return option != nil && !*option }

func (a *Adapter) create(w http.ResponseWriter, r *http.Request) error {
	ctx, until := r.Context(), time.Now().Add(patience)
	var asked createRequest
	if err := readBody(w, r, &asked); err != nil {
		return err
	}
	if err := asked.check(); err != nil {
		return err
	}
	if _, err := a.tokens.stamp(ctx); err != nil { // A sandbox without tokens would be out of reach.
		return err
	}
	kept := options{
		Template: cmp.Or(asked.Template, baseTemplate), AutoResume: asked.AutoResume.Enabled, MaskRequestHost: asked.Network.MaskRequestHost,
		Egress: asked.Network.egress(asked.Internet),
	}
	req, err := a.translate(ctx, &asked, kept)
	if err != nil {
		return err
	}
	sandbox, err := a.createOnceBuilt(ctx, req, r.Header.Get("Idempotency-Key"), until)
	if err != nil {
		return err
	}
	made, err := a.handOver(ctx, sandbox, kept, until)
	if err == nil {
		writeJSON(w, http.StatusCreated, made)
	}
	return err
}

func (a *Adapter) translate(ctx context.Context, asked *createRequest, kept options) (_ *v1.CreateSandboxRequest, err error) {
	req := &v1.CreateSandboxRequest{
		Cpus: float64(asked.CPUCount), MemoryMib: asked.MemoryMB, Env: asked.Env, Metadata: asked.Metadata, Cwd: home,
	}
	if asked.AutoPause {
		req.OnExpiry = "pause"
	}
	if req.Ttl, err = lifetime(ctx, "timeout", asked.Timeout); err != nil {
		return nil, err
	}
	from, err := a.sourceOf(ctx, kept.Template)
	if err != nil {
		return nil, err
	}
	if from.snapshot != nil {
		req.SnapshotId = from.snapshot.Id
		req.Policy, err = a.policyLike(ctx, from.snapshot.TaskId, kept.Egress)
		return req, err
	}
	req.Template = from.template
	if from.template == dataTemplate {
		req.MemoryMib = cmp.Or(req.MemoryMib, min(dataMemoryMiB, uint32(auth.From(ctx).Tenant.MaxMemoryMib)))
	}
	req.Policy, err = a.newPolicy(ctx, kept.Egress)
	return req, err
}

func (a *Adapter) createOnceBuilt(ctx context.Context, req *v1.CreateSandboxRequest, idempotencyKey string, until time.Time) (*v1.Sandbox, error) {
	for {
		call, info := connect.NewClientContext(ctx)
		if idempotencyKey != "" {
			info.RequestHeader().Set("Idempotency-Key", idempotencyKey)
		}
		sandbox, err := a.api.Sandboxes.CreateSandbox(call, req)
		if !says(err, connect.CodeFailedPrecondition, phrase.StillBuilding) {
			return sandbox, err
		}
		if time.Now().After(until) {
			return nil, fault.Unavailable("%s", shown.Public(ctx, err).Message())
		}
		if err := pace.Pause(ctx, askAgainEvery); err != nil {
			return nil, err
		}
	}
}

// handOver gives the caller a new sandbox, after waiting a while if it is at the gate.
func (a *Adapter) handOver(ctx context.Context, sandbox *v1.Sandbox, kept options, until time.Time) (connection, error) {
	// A caller that has hung up may yet find the sandbox in a list.
	noting, cancel := context.WithTimeout(context.WithoutCancel(ctx), patience)
	defer cancel()
	if err := a.noteHolder(noting, sandbox.Id, kept); err != nil {
		_, _ = a.api.Sandboxes.KillSandbox(noting, &v1.KillSandboxRequest{Id: sandbox.Id}) // Or else it expires.
		return connection{}, err
	}
	sandbox, err := a.pastGate(ctx, sandbox, until)
	if err != nil {
		return connection{}, err
	}
	return a.connectionTo(ctx, sandbox)
}

// pastGate returns a sandbox once it has started. One that is still not approved goes on waiting.
func (a *Adapter) pastGate(ctx context.Context, sandbox *v1.Sandbox, until time.Time) (_ *v1.Sandbox, err error) {
	if sandbox.State == stateWaiting || sandbox.State == "starting" {
		wait := durationpb.New(max(time.Until(until), 0))
		if sandbox, err = a.api.Sandboxes.GetSandbox(ctx, &v1.GetSandboxRequest{Id: sandbox.Id, Wait: wait}); err != nil {
			return nil, err
		}
	}
	switch {
	case sandbox.State == stateWaiting:
		return nil, errWaiting(sandbox)
	case sandbox.State == stateDenied:
		return nil, fault.Denied("sandbox %s was denied at the gate (approval %s): %s", sandbox.Id, sandbox.ApprovalId, sandbox.Message)
	case isOver(sandbox):
		return nil, fault.Precondition("sandbox %s has ended: %s", sandbox.Id, cmp.Or(sandbox.Message, sandbox.Ending))
	}
	return sandbox, nil
}
