package e2b

import (
	"cmp"
	"context"
	"math"
	"net/http"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/phrase"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
)

const (
	stateWaiting = "waiting"
	stateDenied  = "denied"
	// E2B knows only these two.
	stateRunning = "running"
	statePaused  = "paused"

	// clientID once named a node of E2B's. Clients require it, and old ones append it to a sandbox's id.
	clientID = "glovebox"
)

func isOver(s *v1.Sandbox) bool { return s.State == "ended" || s.State == stateDenied }

// isPaused leaves out a pause by idleness, which any call ends.
func isPaused(s *v1.Sandbox) bool { return (s.State == statePaused || s.State == "pausing") && !s.Idle }

// errWaiting is not a conflict, which the reply to a pause uses for success.
func errWaiting(s *v1.Sandbox) error {
	return fault.Denied("sandbox %s waits at the gate; once someone has run `glovebox approval approve %s`, connect to it by its id", s.Id, s.ApprovalId)
}

// live returns the sandbox that a request's path names. To E2B, one that has ended does not exist.
func (a *Adapter) live(r *http.Request) (*v1.Sandbox, error) {
	return a.liveByID(r.Context(), r.PathValue("id"))
}

func (a *Adapter) liveByID(ctx context.Context, id string) (*v1.Sandbox, error) {
	if !ids.Sandbox.Valid(id) {
		return nil, fault.New(connect.CodeNotFound, "sandbox %.64q was not found", id)
	}
	sandbox, err := a.api.Sandboxes.GetSandbox(ctx, &v1.GetSandboxRequest{Id: id})
	if err == nil && isOver(sandbox) {
		return nil, fault.New(connect.CodeNotFound, "sandbox %q was not found: it has ended (%s)", id, cmp.Or(sandbox.Ending, sandbox.State))
	}
	return sandbox, err
}

// started is live for a call that cannot be made on a sandbox which waits at the gate.
func (a *Adapter) started(r *http.Request) (*v1.Sandbox, error) {
	sandbox, err := a.live(r)
	if err == nil && sandbox.State == stateWaiting {
		return nil, errWaiting(sandbox)
	}
	return sandbox, err
}

// saysEnded reports an end that a host may know of before the sandbox's record does.
func saysEnded(err error, id string) bool {
	return says(err, connect.CodeFailedPrecondition, phrase.SandboxEnded(id))
}

// unlessEnded returns the error of a call on a request's sandbox, or not_found if that has ended meanwhile.
func (a *Adapter) unlessEnded(r *http.Request, err error) error {
	if id := r.PathValue("id"); saysEnded(err, id) {
		return fault.New(connect.CodeNotFound, "sandbox %q was not found: it has ended", id)
	}
	if connect.CodeOf(err) == connect.CodeFailedPrecondition {
		if _, ended := a.live(r); connect.CodeOf(ended) == connect.CodeNotFound {
			return ended
		}
	}
	return err
}

// identity is what every description of a sandbox has.
type identity struct {
	SandboxID   string `json:"sandboxID"`
	TemplateID  string `json:"templateID"`
	Alias       string `json:"alias"`
	ClientID    string `json:"clientID"`
	EnvdVersion string `json:"envdVersion"`
	CPUCount    int    `json:"cpuCount"`
	MemoryMB    uint32 `json:"memoryMB"`
}

func identityOf(s *v1.Sandbox) identity {
	return identity{s.Id, s.Template, s.Template, clientID, envdVersion, cpuCount(s), s.MemoryMib}
}

func cpuCount(s *v1.Sandbox) int { return int(math.Ceil(s.Cpus)) }

// entry is how a client gets into a sandbox.
type entry struct {
	Domain       string `json:"domain"`
	AccessToken  string `json:"envdAccessToken"`
	TrafficToken string `json:"trafficAccessToken"`
}

// connection is the reply to a create, a connect and a fork.
type connection struct {
	identity
	entry
}

// connectionTo gives the caller's key its tokens for a sandbox, which [Adapter.noteHolder] has recorded.
func (a *Adapter) connectionTo(ctx context.Context, s *v1.Sandbox) (connection, error) {
	stamp, err := a.tokens.stamp(ctx)
	if err != nil {
		return connection{}, err
	}
	h := holder{s.Id, auth.From(ctx).KeyID}
	return connection{identityOf(s), entry{a.config.Domain, stamp.token(accessToken, h), stamp.token(trafficToken, h)}}, nil
}

// summary is a sandbox in a list.
type summary struct {
	identity
	State        string            `json:"state"`
	StartedAt    time.Time         `json:"startedAt"`
	EndAt        time.Time         `json:"endAt"`
	DiskSizeMB   uint32            `json:"diskSizeMB"`
	Metadata     map[string]string `json:"metadata,omitempty"`
	VolumeMounts []volumeMount     `json:"volumeMounts"`
	// ExpiresAt is when a paused sandbox ends. Clients require both of these, even as null.
	ExpiresAt       *time.Time `json:"expiresAt"`
	PausedRetention *int       `json:"pausedRetentionSeconds"`
}

type volumeMount struct {
	Name string `json:"name"`
	Path string `json:"path"`
}

func summaryOf(s *v1.Sandbox) summary {
	out := summary{
		identity: identityOf(s), State: stateRunning, StartedAt: s.CreatedAt.AsTime(), EndAt: s.ExpiresAt.AsTime(),
		DiskSizeMB: cmp.Or(s.DiskMib, s.MemoryMib/2), Metadata: s.Metadata, VolumeMounts: []volumeMount{},
	}
	if isPaused(s) {
		out.State = statePaused
		if s.PausedAt != nil {
			out.EndAt, out.ExpiresAt = s.PausedAt.AsTime(), new(s.ExpiresAt.AsTime())
		}
	}
	for _, volume := range s.Volumes {
		out.VolumeMounts = append(out.VolumeMounts, volumeMount{volume.Name, "/volumes/" + volume.Name})
	}
	return out
}

// detail is the reply about one sandbox.
type detail struct {
	summary
	entry
	Internet  *bool `json:"allowInternetAccess"`
	Lifecycle struct {
		OnTimeout  string `json:"onTimeout"`
		AutoResume bool   `json:"autoResume"`
	} `json:"lifecycle"`
	Network struct {
		AllowOut        []string `json:"allowOut,omitempty"`
		DenyOut         []string `json:"denyOut,omitempty"`
		PublicTraffic   bool     `json:"allowPublicTraffic"`
		MaskRequestHost string   `json:"maskRequestHost,omitempty"`
	} `json:"network"`
}

// info has the tokens too, since old clients connect with it.
func (a *Adapter) info(w http.ResponseWriter, r *http.Request) error {
	ctx := r.Context()
	sandbox, err := a.started(r)
	if err != nil {
		return err
	}
	kept, err := a.optionsOf(ctx, sandbox.Id)
	if err != nil {
		return err
	}
	reached, err := a.connectionTo(ctx, sandbox)
	if err != nil {
		return err
	}
	out := detail{summary: summaryOf(sandbox), entry: reached.entry}
	out.Alias = cmp.Or(kept.Template, out.Alias)
	out.Lifecycle.OnTimeout, out.Lifecycle.AutoResume = "kill", kept.AutoResume
	if sandbox.OnExpiry == "pause" {
		out.Lifecycle.OnTimeout = "pause"
	}
	out.Network.MaskRequestHost = kept.MaskRequestHost
	if asked := kept.Egress; asked != nil {
		out.Internet, out.Network.AllowOut, out.Network.DenyOut = asked.Internet, asked.AllowOut, asked.DenyOut
	}
	writeJSON(w, http.StatusOK, out)
	return nil
}
