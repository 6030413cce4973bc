// Package auth decides who is calling and which procedures they may call.
package auth

import (
	"context"
	"slices"
	"sync/atomic"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// The roles that a key can have.
const (
	Admin    = "admin"
	Runner   = "runner"
	Agent    = "agent"
	Approver = "approver"
	Auditor  = "auditor"
	// Autoscaler adds hosts and takes them away, and can do nothing else.
	Autoscaler = "autoscaler"
)

// AllLabels clears a key for every label.
const AllLabels = "*"

// Principal is an authenticated key. It is shared between calls and never changed.
type Principal struct {
	KeyID    string
	Role     string
	Operator bool
	// Owner is the person whom the key belongs to. Two keys are one person's if their owners are equal.
	Owner string
	// Cleared are the labels whose output the key may read.
	Cleared []string
	// Ceiling is nil if only the tenant's bounds the key.
	Ceiling *string
	// Tenant's settings are current to within the cache's life. Its count of live sandboxes is not.
	Tenant db.Tenant
	// Delegated is set when the tool layer acts with the key.
	Delegated bool

	// latest is shared by all principals of one cached key.
	latest *atomic.Pointer[Principal]
}

// Latest returns the key as it was last read, for a call that may have been open since before a change.
func (p *Principal) Latest() *Principal {
	if p.latest == nil {
		return p
	}
	return p.latest.Load()
}

// sameRights holds for any two readings of one key, unless it is a member's.
func (p *Principal) sameRights(other *Principal) bool {
	return p.Role == other.Role && p.Operator == other.Operator && slices.Equal(p.Cleared, other.Cleared)
}

// Stopped reports whether the key itself has been stopped.
func (p *Principal) Stopped() bool { return slices.Contains(p.Latest().Tenant.StoppedKeys, p.KeyID) }

// Administers reports whether the key has an admin's powers. One with a ceiling
// has not, since each of them is a way around it.
func (p *Principal) Administers() bool { return p.Role == Admin && p.Ceiling == nil }

// Owns reports whether the key may act on a task that ownerKeyID made, and
// see what its sandboxes hold.
func (p *Principal) Owns(ownerKeyID string) bool {
	return p.Administers() || p.KeyID == ownerKeyID
}

// ClearedForAll reports whether no label keeps anything from the key.
func (p *Principal) ClearedForAll() bool {
	return p.Administers() || slices.Contains(p.Cleared, AllLabels)
}

// IsCleared reports whether the key may read what a task with these labels has made.
func (p *Principal) IsCleared(labels []string) bool {
	return p.ClearedForAll() || !slices.ContainsFunc(labels, func(label string) bool { return !slices.Contains(p.Cleared, label) })
}

// Approves reports whether the key may decide approvals.
func (p *Principal) Approves() bool { return (p.Administers() || p.Role == Approver) && !p.Stopped() }

// Reviews reports whether the key sees the approvals and artifacts of every task, not only of its own.
func (p *Principal) Reviews() bool { return p.Administers() || p.Role == Approver || p.Role == Auditor }

// Audits reports whether the key may read the audit log, and the usage of every key.
func (p *Principal) Audits() bool { return p.Administers() || p.Role == Auditor }

// MustOwn is [Principal.Owns] as an error.
func (p *Principal) MustOwn(taskID, ownerKeyID string) error {
	if p.Owns(ownerKeyID) {
		return nil
	}
	if p.Ceiling != nil {
		return fault.Denied("task %s belongs to key %s, and a key with a ceiling acts only on its own tasks", taskID, ownerKeyID)
	}
	return fault.Denied("task %s belongs to key %s; use that key or an admin's", taskID, ownerKeyID)
}

type principalKey struct{}

// From returns the principal of a context that [Keyring.Enter] made, else nil.
func From(ctx context.Context) *Principal {
	p, _ := ctx.Value(principalKey{}).(*Principal)
	return p
}
