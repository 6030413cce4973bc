// Package registry says which packs a key may call.
//
// A tenant has the built-in packs and those that its admins added. An approval
// pins one version's files, which stay in use until a newer one is approved.
// Each change is in the audit log before it commits, and then reaches every
// replica by PostgreSQL's NOTIFY.
package registry

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/pack"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
	"github.com/glovebox-dev/glovebox/services/tools/internal/callers"
	"github.com/glovebox-dev/glovebox/services/tools/internal/store"
)

// firstTenant starts with the built-in packs that need nothing from an admin.
const firstTenant = "default"

// Registry is safe for concurrent use. It caches only while [Registry.Run] runs.
type Registry struct {
	db *store.Store
	// builtIn is by tool name.
	builtIn map[string]*pack.Pack
	cache   cache
}

// New reads the built-in packs, which are the folders FAMILY/NAME of builtIn.
func New(db *store.Store, builtIn fs.FS) (*Registry, error) {
	r := &Registry{db: db, builtIn: map[string]*pack.Pack{}}
	r.cache.tenants, r.cache.watchers = map[string]*cached{}, map[*func(string)]struct{}{}
	manifests, err := fs.Glob(builtIn, "*/*/"+pack.ManifestFile)
	if err != nil {
		return nil, err
	}
	for _, manifest := range manifests {
		files, err := pack.ReadFolder(builtIn, path.Dir(manifest))
		var p *pack.Pack
		if err == nil {
			p, err = pack.LoadBuiltIn(files)
		}
		if err != nil {
			return nil, fmt.Errorf("the built-in pack in %s: %w", path.Dir(manifest), err)
		}
		tool := pack.ToolName(p.Name)
		if r.builtIn[tool] != nil {
			return nil, fmt.Errorf("two built-in packs are the tool %s", tool)
		}
		r.builtIn[tool] = p
	}
	return r, nil
}

// Entry is one pack of a tenant. It never changes.
type Entry struct {
	Name    string
	BuiltIn bool
	// Newest is what an approval would pin.
	Newest Version
	// Pinned and Approval are unset without an approval.
	Pinned   Version
	Approval *toolsv1.PackApproval
}

// Version is one digest of a pack.
type Version struct {
	Digest string
	// Pack is nil if this version of Glovebox no longer accepts its files.
	Pack *pack.Pack
}

// State is as in [toolsv1.Pack].
func (e *Entry) State() string {
	switch {
	case e.Pinned.Pack == nil:
		return "unapproved"
	case e.Pinned.Digest != e.Newest.Digest:
		return "changed"
	}
	return "approved"
}

// CallableBy reports whether the pack is approved for a key of its tenant.
func (e *Entry) CallableBy(caller *call.Caller) bool {
	keys := e.Approval.GetTerms().GetKeyIds()
	return e.Pinned.Pack != nil && callers.Calls(caller.Role) && (len(keys) == 0 || slices.Contains(keys, caller.KeyId))
}

func (e *Entry) approved() call.Approved {
	return call.Approved{Pack: e.Pinned.Pack, Terms: e.Approval.Terms}
}

// shelf is all of a tenant's packs at one moment, by tool name. It never changes.
type shelf map[string]*Entry

// find takes a pack's name or its tool's, and returns nil for any other.
func (s shelf) find(name string) *Entry {
	tool := pack.ToolName(name)
	if e := s[tool]; e != nil && (name == e.Name || name == tool) {
		return e
	}
	return nil
}

func (s shelf) sorted() []*Entry {
	return slices.SortedFunc(maps.Values(s), func(a, b *Entry) int { return strings.Compare(a.Name, b.Name) })
}

// All returns every pack of a tenant, by name.
func (r *Registry) All(ctx context.Context, tenant string) ([]*Entry, error) {
	packs, err := r.shelf(ctx, tenant)
	return packs.sorted(), err
}

// Get returns a pack of a tenant in any state, or nil.
func (r *Registry) Get(ctx context.Context, tenant, name string) (*Entry, error) {
	packs, err := r.shelf(ctx, tenant)
	return packs.find(name), err
}

// List returns, by name, the packs that are approved for a key. Its errors are a [*call.Error].
func (r *Registry) List(ctx context.Context, caller *call.Caller) (approved []call.Approved, _ error) {
	all, err := r.All(ctx, caller.Tenant)
	if err != nil {
		return nil, call.Explain(err)
	}
	for _, e := range all {
		if e.CallableBy(caller) {
			approved = append(approved, e.approved())
		}
	}
	return approved, nil
}

// Find returns a pack that is approved for a key, by its name or its tool's. Its errors
// are a [*call.Error], and do not tell a pack that is not approved from one that does not exist.
func (r *Registry) Find(ctx context.Context, caller *call.Caller, name string) (call.Approved, error) {
	e, err := r.Get(ctx, caller.Tenant, name)
	if err != nil {
		return call.Approved{}, call.Explain(err)
	}
	if e == nil || !e.CallableBy(caller) {
		return call.Approved{}, call.Errorf(call.NotFound, "no pack %.128q is approved for this key", name)
	}
	return e.approved(), nil
}
