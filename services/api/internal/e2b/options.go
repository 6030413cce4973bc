package e2b

import (
	"context"
	"encoding/json"

	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// options are those of a create that the sandbox itself does not hold. They are stored as this JSON.
type options struct {
	// Template is the name that was asked for. It is empty for a sandbox that the adapter did not make.
	Template        string `json:"template,omitempty"`
	AutoResume      bool   `json:"autoResume,omitempty"`
	MaskRequestHost string `json:"maskRequestHost,omitempty"`
	// Egress is what was last asked for. The task's policy is what holds.
	Egress *egress `json:"egress,omitempty"`
}

// optionsOf is for a sandbox that the API has shown to the caller.
func (a *Adapter) optionsOf(ctx context.Context, sandboxID string) (o options, _ error) {
	stored, err := a.config.Store.GetE2BOptions(ctx, sandboxID)
	if store.NoRow(err) {
		return o, nil
	}
	if err == nil {
		err = json.Unmarshal(stored, &o)
	}
	return o, err
}

// noteHolder records that the caller gets a sandbox's tokens, and the options if the sandbox has none yet.
func (a *Adapter) noteHolder(ctx context.Context, sandboxID string, o options) error {
	encoded, err := json.Marshal(o)
	if err != nil {
		return err
	}
	p := auth.From(ctx)
	return a.config.Store.NoteE2BHolder(ctx, db.NoteE2BHolderParams{Tenant: p.Tenant.Name, ID: sandboxID, KeyID: p.KeyID, Options: encoded})
}

// changeOptions stores those that are set in o.
func (a *Adapter) changeOptions(ctx context.Context, sandboxID string, o options) error {
	encoded, err := json.Marshal(o)
	if err != nil {
		return err
	}
	return a.config.Store.MergeE2BOptions(ctx, auth.From(ctx).Tenant.Name, sandboxID, encoded)
}
