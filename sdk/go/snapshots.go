package glovebox

import (
	"context"
	"errors"
	"iter"
	"time"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// Snapshot is a sandbox as it was at one moment. Pass its id as [SandboxOptions.SnapshotID] to make a sandbox from it.
type Snapshot = gloveboxv1.Snapshot

// Pause returns once the sandbox and its clocks stand still. After an error it goes on running.
func (s *Sandbox) Pause(ctx context.Context) (*SandboxInfo, error) {
	return repeat(ctx, s.client, s.client.Sandboxes.PauseSandbox, &gloveboxv1.PauseSandboxRequest{Id: s.ID})
}

// Resume returns once the sandbox runs again. Its commands go on, and so does each [Process] that follows one.
func (s *Sandbox) Resume(ctx context.Context) (*SandboxInfo, error) {
	return repeat(ctx, s.client, s.client.Sandboxes.ResumeSandbox, &gloveboxv1.ResumeSandboxRequest{Id: s.ID})
}

// ForkOptions describe the copies of a sandbox. A zero field takes the API's default.
type ForkOptions struct {
	// Count is how many. Default 1.
	Count uint32
	// TaskID names the task that they join. Default: the sandbox's own.
	TaskID string
	// TTL is how long they live. Default 5 minutes.
	TTL time.Duration
	// OnWaiting is as in [SandboxOptions], and is called for each copy in turn.
	OnWaiting func(approvalID string)
}

// Fork returns copies of the sandbox as it is at one moment, once all of them can run a
// command. If one needs an approval that is not given, the others are killed.
func (s *Sandbox) Fork(ctx context.Context, options ForkOptions) ([]*Sandbox, error) {
	reply, err := repeat(forCreate(ctx), s.client, s.client.Sandboxes.ForkSandbox, &gloveboxv1.ForkSandboxRequest{
		Id: s.ID, Count: options.Count, TaskId: options.TaskID, Ttl: optionalDuration(options.TTL),
	})
	var forks []*Sandbox
	for _, info := range reply.GetItems() {
		fork := &Sandbox{ID: info.GetId(), Created: info, client: s.client}
		if forks = append(forks, fork); err == nil && (info.GetState() == "waiting" || info.GetState() == "denied") {
			err = fork.awaitStart(ctx, options.OnWaiting)
		}
	}
	if err == nil {
		return forks, nil
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), killPatience)
	defer cancel()
	for _, fork := range forks {
		if _, killErr := fork.Kill(ctx); killErr != nil {
			err = errors.Join(err, killErr)
		}
	}
	return nil, err
}

// SnapshotOptions describe a snapshot to take.
type SnapshotOptions struct {
	// Name is a note for people.
	Name string
	// TTL is how long it is kept. Default: as long as the operator allows.
	TTL time.Duration
}

// Snapshot stores the sandbox's state, once, however often the call has to be repeated. The sandbox goes on.
func (s *Sandbox) Snapshot(ctx context.Context, options SnapshotOptions) (*Snapshot, error) {
	return repeat(forCreate(ctx), s.client, s.client.Snapshots.CreateSnapshot, &gloveboxv1.CreateSnapshotRequest{
		SandboxId: s.ID, Name: options.Name, Ttl: optionalDuration(options.TTL),
	})
}

// GetSnapshot returns one snapshot.
func (c *Client) GetSnapshot(ctx context.Context, id string) (*Snapshot, error) {
	return repeat(ctx, c, c.Snapshots.GetSnapshot, &gloveboxv1.GetSnapshotRequest{Id: id})
}

// ListSnapshots yields the snapshots of one sandbox or, without an id, of all. The newest come first.
func (c *Client) ListSnapshots(ctx context.Context, sandboxID string) iter.Seq2[*Snapshot, error] {
	return pages(ctx, c, c.Snapshots.ListSnapshots, func(token string) *gloveboxv1.ListSnapshotsRequest {
		return &gloveboxv1.ListSnapshotsRequest{PageToken: token, SandboxId: sandboxID}
	})
}

// DeleteSnapshot erases a snapshot. Sandboxes that were made from it go on.
func (c *Client) DeleteSnapshot(ctx context.Context, id string) error {
	_, err := c.Snapshots.DeleteSnapshot(ctx, &gloveboxv1.DeleteSnapshotRequest{Id: id})
	return err
}
