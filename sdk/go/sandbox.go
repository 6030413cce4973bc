package glovebox

import (
	"context"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// SandboxOptions describe a sandbox to make. A zero field takes the API's default.
type SandboxOptions struct {
	// Trust is `read-only`, `api`, `code`, `untrusted` or `strict`. It sets the least isolation.
	Trust string
	// Isolation is `process`, `gvisor` or `microvm`.
	Isolation string
	// Template names the root file system. Default `base`.
	Template string
	// Policy is YAML or JSON text.
	Policy string
	// PolicyName names a stored policy, in place of Policy.
	PolicyName string
	// TaskID names a task to join.
	TaskID string
	// CPUs is CPU time per second. Default 1.
	CPUs float64
	// MemoryMiB defaults to 512, half of which files may use.
	MemoryMiB uint32
	// DiskMiB adds a scratch disk for files, outside the memory limit.
	DiskMiB uint32
	// MaxProcesses counts threads too. Default 512.
	MaxProcesses uint32
	// Env is given to every command.
	Env map[string]string
	// Inputs travel inside the request, or name stored ones. Use [Sandbox.AddInput] for large ones.
	Inputs []*Input
	// Volumes appear under /volumes, and are saved when the sandbox ends.
	Volumes []*VolumeMount
	// TTL is how long the sandbox lives. Default 5 minutes. The sandbox of
	// [Client.Run] ignores it and lives as long as its command.
	TTL time.Duration
	// IdlePause pauses the sandbox after so long without a running command or a call. The next call wakes it.
	IdlePause time.Duration
	// OnExpiry is what happens when TTL is over: `end`, the default, or `pause` until it is resumed for as long again.
	OnExpiry string
	// Cwd is the working folder of its commands. [Client.CreateSandbox] makes it if it is missing.
	Cwd string
	// Metadata is the caller's own notes, which [SandboxFilter] can match.
	Metadata map[string]string
	// SnapshotID names a snapshot to start from, which settles the trust, the isolation, the template and the sizes.
	SnapshotID string
	// CallID is for the tool layer alone: the call that the sandbox is part of.
	CallID string
	// OnWaiting is called once, from the caller's goroutine, if the sandbox must
	// wait for an approval before it starts. It may decide that approval itself.
	OnWaiting func(approvalID string)
}

// Sandbox is a handle on one sandbox. It is safe for concurrent use.
type Sandbox struct {
	// ID names the sandbox.
	ID string
	// Created is the sandbox as it was when it started. It is nil in a handle from [Client.Sandbox].
	Created *SandboxInfo

	client *Client
	user   string
}

// CreateSandbox returns once the sandbox can run a command. If it needs an
// approval that is not given, the error is a [*DeniedError]. If ctx ends while
// it waits for one, it is withdrawn.
func (c *Client) CreateSandbox(ctx context.Context, options SandboxOptions) (*Sandbox, error) {
	info, err := repeat(forCreate(ctx), c, c.Sandboxes.CreateSandbox, &gloveboxv1.CreateSandboxRequest{
		Trust:        options.Trust,
		Isolation:    options.Isolation,
		Template:     options.Template,
		Policy:       options.Policy,
		PolicyName:   options.PolicyName,
		CallId:       options.CallID,
		TaskId:       options.TaskID,
		Cpus:         options.CPUs,
		MemoryMib:    options.MemoryMiB,
		DiskMib:      options.DiskMiB,
		MaxProcesses: options.MaxProcesses,
		Env:          options.Env,
		Inputs:       options.Inputs,
		Volumes:      options.Volumes,
		Ttl:          optionalDuration(options.TTL),
		IdlePause:    optionalDuration(options.IdlePause),
		SnapshotId:   options.SnapshotID,
		OnExpiry:     options.OnExpiry,
		Cwd:          options.Cwd,
		Metadata:     options.Metadata,
	})
	if err != nil {
		return nil, err
	}
	sandbox := &Sandbox{ID: info.GetId(), Created: info, client: c}
	// A repeated create returns the sandbox as it is now, which may be denied already.
	if info.GetState() == "waiting" || info.GetState() == "denied" {
		if err := sandbox.awaitStart(ctx, options.OnWaiting); err != nil {
			return nil, err
		}
	}
	return sandbox, nil
}

// Sandbox returns a handle on an existing sandbox. It makes no call.
func (c *Client) Sandbox(id string) *Sandbox { return &Sandbox{ID: id, client: c} }

// As returns a handle whose file calls and commands act as `user` or `root`.
func (s *Sandbox) As(user string) *Sandbox {
	other := *s
	other.user = user
	return &other
}

// Info returns the sandbox's state now.
func (s *Sandbox) Info(ctx context.Context) (*SandboxInfo, error) {
	return repeat(ctx, s.client, s.client.Sandboxes.GetSandbox, &gloveboxv1.GetSandboxRequest{Id: s.ID})
}

// Extend makes the sandbox live at least ttl from now.
func (s *Sandbox) Extend(ctx context.Context, ttl time.Duration) (*SandboxInfo, error) {
	return repeat(ctx, s.client, s.client.Sandboxes.ExtendSandbox, &gloveboxv1.ExtendSandboxRequest{Id: s.ID, Ttl: durationpb.New(ttl)})
}

// SetTTL makes the sandbox live ttl from now, even if that is less than it had left.
func (s *Sandbox) SetTTL(ctx context.Context, ttl time.Duration) (*SandboxInfo, error) {
	return repeat(ctx, s.client, s.client.Sandboxes.ExtendSandbox, &gloveboxv1.ExtendSandboxRequest{Id: s.ID, Ttl: durationpb.New(ttl), Exact: true})
}

// Kill ends the sandbox and its runs. Killing an ended sandbox changes nothing.
func (s *Sandbox) Kill(ctx context.Context) (*SandboxInfo, error) {
	return repeat(ctx, s.client, s.client.Sandboxes.KillSandbox, &gloveboxv1.KillSandboxRequest{Id: s.ID})
}

func optionalDuration(d time.Duration) *durationpb.Duration {
	if d == 0 {
		return nil
	}
	return durationpb.New(d)
}
