package artifacts

import (
	"context"
	"crypto/sha256"
	"errors"
	"slices"
	"strings"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/approvals"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// Promote asks the gate to publish an artifact, and approves that if the caller
// may. An artifact that it returns as staged is published once somebody does.
func (s *Service) Promote(ctx context.Context, p *auth.Principal, req *v1.PromoteArtifactRequest) (*v1.Artifact, error) {
	a, err := s.find(ctx, p, req.Id)
	switch {
	case err != nil:
		return nil, err
	case req.Sha256 == "":
	case withheld(p, a):
		return nil, errNotCleared(a, "name its hash") // The answer would confirm a guess at its content.
	case !strings.EqualFold(req.Sha256, a.Sha256):
		return nil, fault.Precondition("sha256: artifact %s has the hash %s", a.ID, a.Sha256)
	}
	defer s.nudge()

	// An earlier approval may have been granted since, or denied.
	if a, err = s.advance(ctx, a, 0); isRefusal(err) {
		err = nil
	}
	if err == nil && a.State == staged {
		a, err = s.ask(ctx, a)
	}
	if err == nil {
		a, err = s.advance(ctx, a, 0)
	}
	if err == nil && a.State == staged && p.Approves() {
		// Two-person, or a label, leaves it to somebody else. After any other failure, somebody else may have been first.
		_, undecided := s.Approvals.Decide(ctx, p, a.ApprovalID, true, "")
		if a, err = s.advance(ctx, a, 0); err == nil && a.State == staged && connect.CodeOf(undecided) != connect.CodePermissionDenied {
			err = undecided
		}
	}
	switch {
	case isRefusal(err):
		return nil, fault.Denied("artifact %s is not promoted: %v", req.Id, err)
	case err != nil:
		return nil, err
	case a.State == rejected || a.State == expired:
		return nil, errGone(a)
	}
	return Shown(p, a), nil
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*approvals.Refused](err)
	return refused
}

// digest binds a grant to one artifact's bytes.
func digest(a db.Artifact) []byte {
	sum := sha256.Sum256([]byte("promote " + a.ID + " " + a.Sha256))
	return sum[:]
}

// ask gives a staged artifact its approval, and returns it as it then is.
func (s *Service) ask(ctx context.Context, a db.Artifact) (db.Artifact, error) {
	task, err := s.Store.GetTask(ctx, a.Tenant, a.TaskID)
	if err != nil {
		return a, err
	}
	risks := []string{"write"}
	if slices.Contains(a.Labels, "pii") {
		risks = append(risks, "pii")
	}
	// A caller that hangs up must not leave an approval which nothing waits for.
	ctx = context.WithoutCancel(ctx)
	approvalID, err := s.Approvals.Ask(ctx, task, a.SandboxID, &gatev1.Intent{
		Digest: digest(a), Risks: risks, Reason: "promotion publishes what a sandbox made",
		Act: &gatev1.Intent_Promotion{Promotion: &v1.Promotion{ArtifactId: a.ID, Source: a.Source, Path: a.Path, Size: uint64(a.Size), Sha256: a.Sha256}},
	})
	if err != nil {
		return a, err
	}
	current, err := s.Store.SetArtifactApproval(ctx, approvalID, a.Tenant, a.ID)
	if !store.NoRow(err) {
		return current, err
	}
	if current, err = s.Store.GetArtifact(ctx, a.Tenant, a.ID); err == nil && (current.State == rejected || current.State == expired) {
		err = s.withdraw(ctx, current, approvalID, "")
	}
	return current, err
}

// withdraw denies the approval of an artifact that can no longer be published.
func (s *Service) withdraw(ctx context.Context, a db.Artifact, approvalID, byKeyID string) error {
	if approvalID == "" {
		return nil // The gate would take that for the whole tenant.
	}
	return s.Approvals.Stop(ctx, &gatev1.StopRequest{
		Tenant: a.Tenant, ApprovalId: approvalID, Reason: "artifact " + a.ID + " is " + a.State, ByKeyId: byKeyID,
	})
}

// advance takes an artifact as far as its approval allows, after waiting for a
// decision, and returns it as it then is. With a refusal it comes without an approval.
func (s *Service) advance(ctx context.Context, a db.Artifact, wait time.Duration) (db.Artifact, error) {
	if a.State == staged && a.ApprovalID != "" {
		use := approvals.Use{Tenant: a.Tenant, TaskID: a.TaskID, ApprovalID: a.ApprovalID, By: a.ID, Digest: digest(a)}
		verdict := s.Approvals.Redeem(ctx, use, wait)
		var err error
		switch {
		case errors.Is(verdict, approvals.ErrPending):
			return a, nil
		case isRefusal(verdict):
			err = s.Store.ClearArtifactApproval(ctx, a.Tenant, a.ID, a.ApprovalID)
		case verdict != nil:
			return a, verdict
		default:
			err = s.claim(ctx, a)
		}
		if err == nil {
			a, err = s.Store.GetArtifact(ctx, a.Tenant, a.ID)
		}
		if err != nil {
			return a, err
		} else if a.State == staged {
			return a, verdict
		}
	}
	if a.State == publishing {
		return s.publish(ctx, a)
	}
	return a, nil
}

// claim puts an artifact whose grant is spent beyond rejection and expiry, unless one of them was first.
func (s *Service) claim(ctx context.Context, a db.Artifact) error {
	claimed, err := s.Store.BeginPublishing(ctx, db.BeginPublishingParams{
		Tenant: a.Tenant, ID: a.ID, ApprovalID: a.ApprovalID, PublishedAs: publishedName(a),
	})
	if err == nil && claimed == 0 {
		// If it is still staged, it is overdue.
		if _, err = s.end(ctx, a, expired, "", ""); store.NoRow(err) {
			return nil
		}
	}
	return err
}
