package e2b

import (
	"context"
	"net/http"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
)

const (
	// defaultTimeout is also what clients send when their user has said nothing.
	defaultTimeout = 5 * time.Minute
	// defaultRefresh is the life that a refresh without a duration leaves.
	defaultRefresh = 15 * time.Second
)

// lifetime reads a number of seconds. The default gives way to a tenant's lower limit.
func lifetime(ctx context.Context, field string, seconds *int32) (*durationpb.Duration, error) {
	most, life := time.Duration(auth.From(ctx).Tenant.MaxTTLMs)*time.Millisecond, defaultTimeout
	if seconds != nil {
		life = time.Duration(*seconds) * time.Second
	}
	switch {
	case life < 0:
		return nil, fault.Invalid(field, "must not be negative")
	case life > most && life != defaultTimeout:
		return nil, fault.Invalid(field, "%d seconds is above the tenant's max_ttl of %d", *seconds, int(most.Seconds()))
	}
	return durationpb.New(max(min(life, most), time.Millisecond)), nil // The API takes no zero.
}

func (a *Adapter) kill(w http.ResponseWriter, r *http.Request) error {
	sandbox, err := a.live(r)
	if err != nil {
		return err
	}
	if _, err = a.api.Sandboxes.KillSandbox(r.Context(), &v1.KillSandboxRequest{Id: sandbox.Id}); err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return err
}

func (a *Adapter) setTimeout(w http.ResponseWriter, r *http.Request) error {
	var asked struct {
		Timeout *int32 `json:"timeout"`
	}
	if err := readBody(w, r, &asked); err != nil {
		return err
	}
	if asked.Timeout == nil {
		return fault.Invalid("timeout", "is required, in seconds")
	}
	return a.extend(w, r, "timeout", asked.Timeout, true)
}

func (a *Adapter) refresh(w http.ResponseWriter, r *http.Request) error {
	asked := struct {
		Duration int32 `json:"duration"`
	}{int32(defaultRefresh.Seconds())}
	if err := readBody(w, r, &asked); err != nil {
		return err
	}
	return a.extend(w, r, "duration", &asked.Duration, false)
}

func (a *Adapter) extend(w http.ResponseWriter, r *http.Request, field string, seconds *int32, exact bool) error {
	ttl, err := lifetime(r.Context(), field, seconds)
	if err != nil {
		return err
	}
	sandbox, err := a.started(r)
	if err != nil {
		return err
	}
	if _, err = a.api.Sandboxes.ExtendSandbox(r.Context(), &v1.ExtendSandboxRequest{Id: sandbox.Id, Ttl: ttl, Exact: exact}); err == nil {
		w.WriteHeader(http.StatusNoContent)
	}
	return a.unlessEnded(r, err)
}

func (a *Adapter) pause(w http.ResponseWriter, r *http.Request) error {
	var asked struct {
		Memory *bool `json:"memory"`
	}
	if err := readBody(w, r, &asked); err != nil {
		return err
	}
	if isFalse(asked.Memory) {
		return noReboot.err()
	}
	sandbox, err := a.started(r)
	if err != nil {
		return err
	}
	// Also if it is paused: that checks the caller's right, and waits for a pause that is under way.
	if _, err := a.api.Sandboxes.PauseSandbox(r.Context(), &v1.PauseSandboxRequest{Id: sandbox.Id}); err != nil {
		return a.unlessEnded(r, err)
	}
	if isPaused(sandbox) {
		return errConflict("sandbox %s is paused already", sandbox.Id)
	}
	w.WriteHeader(http.StatusNoContent)
	return nil
}

func (a *Adapter) connect(w http.ResponseWriter, r *http.Request) error {
	reached, resumed, err := a.reach(w, r)
	switch {
	case err != nil:
	case resumed:
		writeJSON(w, http.StatusCreated, reached)
	default:
		writeJSON(w, http.StatusOK, reached)
	}
	return err
}

// resume is the connect of older clients, which expect a conflict for a sandbox that runs.
func (a *Adapter) resume(w http.ResponseWriter, r *http.Request) error {
	reached, resumed, err := a.reach(w, r)
	switch {
	case err != nil:
	case resumed:
		writeJSON(w, http.StatusCreated, reached)
	default:
		err = errConflict("sandbox %s is running already", reached.SandboxID)
	}
	return err
}

// reach makes a sandbox run, for at least as long as the request says.
func (a *Adapter) reach(w http.ResponseWriter, r *http.Request) (_ connection, resumed bool, _ error) {
	ctx := r.Context()
	var asked struct {
		Timeout  *int32 `json:"timeout"`
		Memory   *bool  `json:"memory"`
		CPUCount int    `json:"cpuCount"`
		MemoryMB uint32 `json:"memoryMB"`
	}
	if err := readBody(w, r, &asked); err != nil {
		return connection{}, false, err
	}
	ttl, err := lifetime(ctx, "timeout", asked.Timeout)
	if err != nil {
		return connection{}, false, err
	}
	sandbox, err := a.live(r)
	if err == nil {
		sandbox, err = a.pastGate(ctx, sandbox, time.Now().Add(patience))
	}
	switch {
	case err != nil:
	case isPaused(sandbox) && isFalse(asked.Memory):
		err = noReboot.err()
	case asked.CPUCount != 0 && asked.CPUCount != cpuCount(sandbox), asked.MemoryMB != 0 && asked.MemoryMB != sandbox.MemoryMib:
		err = unsupported("resizing a sandbox", "create one of the size that you need")
	default:
		resumed = isPaused(sandbox)
		sandbox, err = a.runFor(ctx, sandbox.Id, ttl)
	}
	if err == nil {
		err = a.noteHolder(ctx, sandbox.Id, options{})
	}
	if err != nil {
		return connection{}, false, a.unlessEnded(r, err)
	}
	reached, err := a.connectionTo(ctx, sandbox)
	return reached, resumed, err
}

// runFor resumes even a sandbox that runs, which checks that it is the caller's.
func (a *Adapter) runFor(ctx context.Context, id string, ttl *durationpb.Duration) (*v1.Sandbox, error) {
	sandbox, err := a.api.Sandboxes.ResumeSandbox(ctx, &v1.ResumeSandboxRequest{Id: id})
	if err != nil || time.Until(sandbox.ExpiresAt.AsTime()) >= ttl.AsDuration() {
		return sandbox, err
	}
	return a.api.Sandboxes.ExtendSandbox(ctx, &v1.ExtendSandboxRequest{Id: id, Ttl: ttl})
}
