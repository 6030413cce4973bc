package accounts

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"strconv"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/ids"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/events"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// voidAllFor bounds the time spent on telling the gate of many revocations.
const voidAllFor = 5 * time.Second

// roster is a transaction that keeps members' keys in step with their groups.
type roster struct {
	*db.Queries
	operatorGroup string
	// byKeyID is empty if the provider or the configuration caused the change.
	byKeyID string
	changed map[string]bool
	revoked []db.Key
}

// changeRoster runs do while no other replica changes a member or a group, and then has all of them act on it.
func (s *Service) changeRoster(ctx context.Context, byKeyID string, do func(context.Context, *roster) error) error {
	// A change may end its own caller's calls.
	ctx = context.WithoutCancel(ctx)
	r := &roster{operatorGroup: s.OperatorGroup, byKeyID: byKeyID, changed: map[string]bool{}}
	err := s.commit(ctx, func(q *db.Queries) error {
		r.Queries = q
		if err := q.LockMembers(ctx); err != nil {
			return err
		}
		return do(ctx, r)
	})
	// Also after an error, since a commit can succeed without saying so.
	for tenant := range r.changed {
		s.Keyring.Invalidate(tenant)
	}
	for i, began := 0, time.Now(); err == nil && i < len(r.revoked) && time.Since(began) < voidAllFor; i++ {
		key := r.revoked[i]
		s.void(ctx, &gatev1.StopRequest{Tenant: key.Tenant, KeyId: key.ID, Reason: "key " + key.ID + " was revoked", ByKeyId: byKeyID})
	}
	return err
}

// settle stores a member, with the key that their tenant's groups give them. Only a sign-in
// replaces a revoked key, so that a session which lost its key never comes back to life.
func (r *roster) settle(ctx context.Context, member db.Member, groups []db.MemberGroup, signingIn bool) (db.Member, error) {
	key, err := r.GetKey(ctx, member.KeyID)
	if err != nil && !store.NoRow(err) {
		return member, err
	}
	due := standingOf(member, groups, r.operatorGroup)
	live, wanted := err == nil && key.RevokedAt == nil, due.role != "" && member.BlockedAt == nil
	switch err = nil; {
	case live && !wanted:
		err = r.revoke(ctx, key)
	case live && !due.isThatOf(key):
		err = r.reassign(ctx, member, due)
	case !live && wanted && signingIn:
		member.KeyID, err = r.issue(ctx, member, due, key)
	}
	if err != nil {
		return member, err
	}
	member.Role = due.role
	return r.PutMember(ctx, db.PutMemberParams(member))
}

// settleAll is settle for members of one tenant who are not signing in.
func (r *roster) settleAll(ctx context.Context, tenant string, members []db.Member) error {
	groups, err := r.ListGroups(ctx, tenant)
	for i := 0; err == nil && i < len(members); i++ {
		members[i], err = r.settle(ctx, members[i], groups, false)
	}
	return err
}

func (r *roster) revoke(ctx context.Context, key db.Key) error {
	if _, err := r.RevokeKey(ctx, key.ID); store.NoRow(err) {
		return nil
	} else if err != nil {
		return err
	}
	r.changed[key.Tenant], r.revoked = true, append(r.revoked, key)
	return announce(ctx, r.Queries, keyRevoked(key.Tenant, key.ID, r.byKeyID))
}

// reassign changes a key in place, so that its tasks stay the member's.
func (r *roster) reassign(ctx context.Context, member db.Member, due standing) error {
	r.changed[member.Tenant] = true
	if err := r.UpdateMemberKey(ctx, db.UpdateMemberKeyParams{ID: member.KeyID, Role: due.role, Operator: due.operator, Cleared: due.cleared}); err != nil {
		return err
	}
	event := r.eventOf("member.changed", member)
	event.Details["role"], event.Details["cleared"] = due.role, strings.Join(due.cleared, ",")
	event.Details[events.Private+"operator"] = strconv.FormatBool(due.operator)
	return announce(ctx, r.Queries, event)
}

// issue makes a key that no secret opens. It takes over the stop of the member's last, which signing in again must not lift.
func (r *roster) issue(ctx context.Context, member db.Member, due standing, last db.Key) (keyID string, _ error) {
	hash := make([]byte, sha256.Size)
	_, _ = rand.Read(hash) // It never returns an error.
	key, err := insertKey(ctx, r.Queries, "", db.InsertKeyParams{
		ID: ids.Key.New(), Tenant: member.Tenant, Hash: hash, Role: due.role, Name: member.Owner, Operator: due.operator,
		Owner: member.Owner, Cleared: due.cleared, MemberID: member.ID,
	})
	if err != nil || last.StoppedAt == nil {
		return key.ID, err
	}
	r.changed[member.Tenant] = true
	if err := r.SetKeyStop(ctx, db.SetKeyStopParams{Tenant: key.Tenant, ID: key.ID, StoppedAt: last.StoppedAt, ByOperator: last.StoppedByOperator}); err != nil {
		return "", err
	}
	return key.ID, announce(ctx, r.Queries, &v1.Event{Type: "key.stopped", Tenant: key.Tenant, Details: map[string]string{"key": key.ID}})
}

func (r *roster) eventOf(what string, member db.Member) *v1.Event {
	return &v1.Event{
		Type: what, Tenant: member.Tenant, KeyId: r.byKeyID,
		Details: map[string]string{"member": member.ID, "owner": member.Owner, "key": member.KeyID},
	}
}
