package volumes

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/sealed"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

const pieceSize = 512 << 10

// Mount is a volume as a sandbox's row has it.
type Mount struct {
	Name     string `json:"name"`
	ID       string `json:"id"`
	SizeMiB  uint32 `json:"size_mib"`
	ReadOnly bool   `json:"read_only,omitempty"`
	// Content is the save that the sandbox starts from. No later one would be covered by its labels.
	Content string `json:"content,omitempty"`
}

// Mounts are a sandbox's, by name.
type Mounts []Mount

// MountsOf returns a sandbox's mounts.
func MountsOf(sandbox db.Sandbox) (mounts Mounts) {
	_ = json.Unmarshal(sandbox.Volumes, &mounts) // The API encoded them, or there are none.
	return mounts
}

// Writes reports whether any is writable.
func (mounts Mounts) Writes() bool {
	return slices.ContainsFunc(mounts, func(m Mount) bool { return !m.ReadOnly })
}

// ForHost returns them as part of a shape.
func (mounts Mounts) ForHost() (volumes []*hostv1.Volume) {
	for _, m := range mounts {
		volumes = append(volumes, &hostv1.Volume{Name: m.Name, SizeMib: m.SizeMiB, ReadOnly: m.ReadOnly})
	}
	return volumes
}

// Shown returns them as they were asked for.
func (mounts Mounts) Shown() (shown []*v1.VolumeMount) {
	for _, m := range mounts {
		shown = append(shown, &v1.VolumeMount{Name: m.Name, ReadOnly: m.ReadOnly})
	}
	return shown
}

// Marks are what volumes have from the tasks that wrote to them, and pass on to those that mount them.
type Marks struct{ Labels, Askers []string }

func (m Marks) cover(row db.Volume) bool {
	holds := func(all, some []string) bool {
		return !slices.ContainsFunc(some, func(one string) bool { return !slices.Contains(all, one) })
	}
	return holds(m.Labels, row.Labels) && holds(m.Askers, row.Askers)
}

// Admit checks what a request asks for, and returns the marks that its task must have first.
func (s *Service) Admit(ctx context.Context, p *auth.Principal, asked []*v1.VolumeMount) (mounts Mounts, marks Marks, err error) {
	for i, mount := range asked {
		if slices.ContainsFunc(mounts, func(m Mount) bool { return m.Name == mount.GetName() }) {
			return nil, marks, fault.Invalid(fmt.Sprintf("volumes[%d].name", i), "%q is given twice", mount.GetName())
		}
		row, err := s.settled(ctx, p, mount.GetName())
		if err != nil {
			return nil, marks, err
		} else if row.SandboxID != "" && !mount.ReadOnly {
			return nil, marks, errHeld(row)
		}
		mounts = append(mounts, Mount{Name: row.Name, ID: row.ID, SizeMiB: uint32(row.SizeMib), ReadOnly: mount.ReadOnly})
		marks = Marks{append(marks.Labels, row.Labels...), append(marks.Askers, row.Askers...)}
	}
	slices.SortFunc(mounts, func(a, b Mount) int { return strings.Compare(a.Name, b.Name) })
	return mounts, marks, nil
}

func errHeld(row db.Volume) error {
	return fault.Precondition("volumes: sandbox %s writes to volume %s, and only one may at a time; wait for it to end, kill it, or mount the volume read-only", row.SandboxID, row.Name)
}

// ErrChanged means that a volume has got a mark, or been made anew, since it was admitted.
var ErrChanged = errors.New("a volume changed while its sandbox was admitted")

// Hold gives a sandbox its volumes, around the insert that makes it in the same transaction. Its task has been given marks.
func (s *Service) Hold(ctx context.Context, q *db.Queries, sandbox db.Sandbox, mounts Mounts, marks Marks, byKeyID string, insert func() error) error {
	mounts = slices.Clone(mounts)
	var announced [][]byte
	for i, mount := range mounts {
		row, err := q.LockVolume(ctx, sandbox.Tenant, mount.Name)
		switch {
		case store.NoRow(err):
			return fault.NotFound("volume", mount.Name)
		case err != nil:
			return err
		case row.ID != mount.ID, !marks.cover(row):
			return ErrChanged
		case !mount.ReadOnly && row.SandboxID != "":
			return errHeld(row)
		case !mount.ReadOnly:
			if err := q.HoldVolume(ctx, sandbox.ID, row.ID); err != nil {
				return err
			}
		}
		mounts[i].Content = row.ContentID
		announced = append(announced, event("volume.mounted", row, sandbox, byKeyID, map[string]string{"read_only": strconv.FormatBool(mount.ReadOnly)}))
	}
	encoded, err := json.Marshal(mounts)
	if err = cmp.Or(err, insert()); err != nil {
		return err
	}
	if err := q.SetSandboxVolumes(ctx, encoded, sandbox.Tenant, sandbox.ID); err != nil {
		return err
	}
	return q.InsertEvents(ctx, announced)
}

// Fetch sends a host the content that one of its sandboxes starts from.
func (s *Service) Fetch(ctx context.Context, req *hostv1.FetchVolumeRequest, send func(*hostv1.VolumePiece) error) error {
	sandbox, err := s.Store.GetStartingSandboxOnHost(ctx, req.HostId, req.SandboxId)
	if err != nil && !store.NoRow(err) {
		return err
	}
	mounts := MountsOf(sandbox)
	at := slices.IndexFunc(mounts, func(m Mount) bool { return m.Name == req.Name })
	if at < 0 {
		return fault.NotFound("volume", req.Name)
	} else if mounts[at].Content == "" {
		return send(&hostv1.VolumePiece{})
	}
	row, err := s.Store.GetVolumeContent(ctx, sandbox.Tenant, mounts[at].Content)
	if err != nil {
		return err
	}
	content, err := s.objects.Open(ctx, objectOf(row, req.Name))
	if err != nil {
		return err
	}
	defer content.Close()
	err = send(&hostv1.VolumePiece{})
	for buffer, done := make([]byte, pieceSize), false; err == nil && !done; {
		var n int
		if n, done, err = content.Fill(buffer); err == nil {
			err = send(&hostv1.VolumePiece{Data: buffer[:n]})
		}
	}
	return err
}

func objectOf(content db.VolumeContent, name string) sealed.Object {
	return sealed.Object{Tenant: content.Tenant, ID: content.ID, KeyStore: content.KeyStore, Shown: name}
}
