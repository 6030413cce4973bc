package registry

import (
	"context"
	"encoding/json"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/pack"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
	"github.com/glovebox-dev/glovebox/services/tools/internal/callers"
	"github.com/glovebox-dev/glovebox/services/tools/internal/store/db"
)

// What one tenant may add. The bytes are those of each pack's newest version.
const (
	maxAddedPacks = 500
	maxAddedBytes = 32 << 20
)

// change commits do while it holds the tenant's lock, and returns the pack of that name as do has left it, if there is one.
// do gets the packs as they are stored now, and records its change after every check.
func (r *Registry) change(ctx context.Context, tenant, name string, do func(*db.Queries, shelf) error) (changed *Entry, err error) {
	// Also after an error, since a commit may have failed only to answer.
	defer r.cache.drop(tenant)
	_, packs, _, _ := r.cache.look(tenant)
	err = r.db.Change(ctx, tenant, func(q *db.Queries) (err error) {
		if packs, err = r.read(ctx, q, tenant, packs); err != nil {
			return err
		}
		if err := q.AnnouncePacks(ctx, tenant); err != nil {
			return err
		}
		if err := do(q, packs); err != nil {
			return err
		}
		packs, err = r.read(ctx, q, tenant, packs)
		return err
	})
	return packs.find(name), err
}

// Add stores files as the newest version of the pack that they name.
func (r *Registry) Add(ctx context.Context, admin *call.Caller, files pack.Files) (*Entry, error) {
	p, err := pack.Load(files)
	if err != nil {
		return nil, fault.Invalid("files", "%s", err)
	}
	if err := checkPolicy(ctx, admin, p, p.Trust); err != nil {
		return nil, err
	}
	encoded, err := json.Marshal(p.Files)
	if err != nil {
		return nil, err
	}
	return r.change(ctx, admin.Tenant, p.Name, func(q *db.Queries, packs shelf) error {
		if e := packs.find(p.Name); e != nil && !e.BuiltIn && e.Newest.Digest == p.Digest {
			return nil
		}
		if err := packs.checkRoom(p); err != nil {
			return err
		}
		row := db.AddPackParams{Tenant: admin.Tenant, Name: p.Name, ToolName: pack.ToolName(p.Name), NewestDigest: p.Digest, NewestFiles: encoded}
		if _, taken := packs[row.ToolName]; !taken {
			// What is left of a built-in pack that Glovebox no longer has must not become this one's approval.
			if err := q.DeletePack(ctx, row.Tenant, row.ToolName); err != nil {
				return err
			}
		}
		if err := q.AddPack(ctx, row); err != nil {
			return err
		}
		return callers.Record(ctx, admin, "pack.added", describe(p.Name, Version{p.Digest, p}, nil))
	})
}

func (s shelf) checkRoom(p *pack.Pack) error {
	tool := pack.ToolName(p.Name)
	switch rival := s[tool]; {
	case rival != nil && rival.BuiltIn:
		return fault.New(connect.CodeAlreadyExists, "%s would take the place of the built-in pack %s; choose another name", p.Name, rival.Name)
	case rival != nil && rival.Name != p.Name:
		return fault.New(connect.CodeAlreadyExists, "%s and %s would both be the tool %s; choose another name, or delete that pack", p.Name, rival.Name, tool)
	}
	count, bytes := 1, size(p)
	for _, e := range s {
		if !e.BuiltIn && e.Name != p.Name {
			count, bytes = count+1, bytes+size(e.Newest.Pack)
		}
	}
	if count > maxAddedPacks || bytes > maxAddedBytes {
		return fault.New(connect.CodeResourceExhausted, "a tenant can add at most %d packs, with %d MiB of files in all; delete one first", maxAddedPacks, maxAddedBytes>>20)
	}
	return nil
}

func size(p *pack.Pack) (bytes int) {
	if p == nil {
		return 0
	}
	for path, content := range p.Files {
		bytes += len(path) + len(content)
	}
	return bytes
}

// Approve pins a pack's newest version, under terms that replace any earlier ones.
func (r *Registry) Approve(ctx context.Context, admin *call.Caller, req *toolsv1.ApprovePackRequest) (*Entry, error) {
	return r.change(ctx, admin.Tenant, req.Name, func(q *db.Queries, packs shelf) error {
		e := packs.find(req.Name)
		switch {
		case e == nil:
			return fault.NotFound("pack", req.Name)
		case req.Digest != "" && req.Digest != e.Newest.Digest:
			return fault.Precondition("the newest version of %s has the digest %s, and not %q; review it with `glovebox pack show %[1]s --newest`", e.Name, e.Newest.Digest, req.Digest)
		case e.Newest.Pack == nil:
			return fault.Precondition("this version of Glovebox does not accept the files of %s; correct them with `glovebox pack check`, and add it again", e.Name)
		}
		terms, err := settleTerms(ctx, admin, e.Newest.Pack, req.Terms)
		if err != nil {
			return err
		}
		row := db.SetPackApprovalParams{Tenant: admin.Tenant, Name: e.Name, ToolName: pack.ToolName(e.Name), ApprovedDigest: e.Newest.Digest}
		if row.ApprovedFiles, err = json.Marshal(e.Newest.Pack.Files); err != nil {
			return err
		}
		if row.Approval, err = proto.Marshal(&toolsv1.PackApproval{Terms: terms, KeyId: admin.KeyId, Owner: admin.Owner, Time: timestamppb.Now()}); err != nil {
			return err
		}
		if err := q.SetPackApproval(ctx, row); err != nil {
			return err
		}
		return callers.Record(ctx, admin, "pack.approved", describe(e.Name, e.Newest, terms))
	})
}

// Revoke withdraws a pack's approval. A built-in pack stays so through upgrades.
func (r *Registry) Revoke(ctx context.Context, admin *call.Caller, name string) (*Entry, error) {
	return r.change(ctx, admin.Tenant, name, func(q *db.Queries, packs shelf) error {
		e := packs.find(name)
		if e == nil {
			return fault.NotFound("pack", name)
		}
		row := db.SetPackApprovalParams{Tenant: admin.Tenant, Name: e.Name, ToolName: pack.ToolName(e.Name), ApprovedFiles: []byte{}, Approval: []byte{}}
		if err := q.SetPackApproval(ctx, row); err != nil || e.Approval == nil {
			return err
		}
		return callers.Record(ctx, admin, "pack.revoked", describe(e.Name, e.Pinned, nil))
	})
}

// Delete removes a pack that was added, with its approval.
func (r *Registry) Delete(ctx context.Context, admin *call.Caller, name string) error {
	_, err := r.change(ctx, admin.Tenant, name, func(q *db.Queries, packs shelf) error {
		e := packs.find(name)
		if e == nil {
			return fault.NotFound("pack", name)
		} else if e.BuiltIn {
			return fault.Precondition("%s is built in; take it out of use with `glovebox pack revoke %[1]s`", e.Name)
		}
		if err := q.DeletePack(ctx, admin.Tenant, pack.ToolName(e.Name)); err != nil {
			return err
		}
		return callers.Record(ctx, admin, "pack.deleted", describe(e.Name, e.Newest, nil))
	})
	return err
}

// Forget removes every pack of a tenant that has been deleted.
func (r *Registry) Forget(ctx context.Context, tenant string) error {
	_, err := r.change(ctx, tenant, "", func(q *db.Queries, _ shelf) error { return q.DeleteTenantPacks(ctx, tenant) })
	return err
}
