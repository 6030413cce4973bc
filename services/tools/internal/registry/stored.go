package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/pack"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/store/db"
)

// read returns what is stored of a tenant, on top of the built-in packs. It loads only the versions that earlier lacks.
func (r *Registry) read(ctx context.Context, q *db.Queries, tenant string, earlier shelf) (shelf, error) {
	packs, known := shelf{}, map[string]Version{"": {}}
	for _, e := range earlier {
		known[e.Newest.Digest], known[e.Pinned.Digest] = e.Newest, e.Pinned
	}
	for tool, p := range r.builtIn {
		e := &Entry{Name: p.Name, BuiltIn: true, Newest: Version{p.Digest, p}}
		if tenant == firstTenant && needsNoTerms(p) {
			e.Pinned, e.Approval = e.Newest, &toolsv1.PackApproval{Terms: &toolsv1.Terms{}}
		}
		packs[tool], known[p.Digest] = e, e.Newest
	}
	rows, err := q.ListPacks(ctx, slices.Collect(maps.Keys(known)), tenant)
	if err != nil {
		return nil, fmt.Errorf("read the packs of %s: %w", tenant, err)
	}
	for _, row := range rows {
		e, tool := &Entry{Name: row.Name, BuiltIn: row.NewestDigest == ""}, pack.ToolName(row.Name)
		version := func(digest string, files []byte) Version {
			if _, loaded := known[digest]; !loaded {
				p, err := load(digest, files, e.BuiltIn)
				if err != nil {
					slog.Warn("a stored pack is not valid, and cannot be called", "tenant", tenant, "pack", row.Name, "digest", digest, "error", err)
				}
				known[digest] = Version{digest, p}
			}
			return known[digest]
		}
		// An added pack keeps its name if a later Glovebox has a built-in one of that name.
		if !e.BuiltIn {
			e.Newest = version(row.NewestDigest, row.NewestFiles)
		} else if p := r.builtIn[tool]; p != nil {
			e.Newest = known[p.Digest]
		} else {
			continue // This Glovebox does not have it.
		}
		if row.ApprovedDigest != "" {
			e.Pinned, e.Approval = version(row.ApprovedDigest, row.ApprovedFiles), &toolsv1.PackApproval{Terms: &toolsv1.Terms{}}
			if err := (proto.UnmarshalOptions{Merge: true}).Unmarshal(row.Approval, e.Approval); err != nil {
				return nil, fmt.Errorf("read the approval of %s: %w", row.Name, err)
			}
		}
		packs[tool] = e
	}
	return packs, nil
}

// load refuses files that are not the ones which were approved.
func load(digest string, encoded []byte, builtIn bool) (*pack.Pack, error) {
	var files pack.Files
	if err := json.Unmarshal(encoded, &files); err != nil {
		return nil, err
	}
	check := pack.Load
	if builtIn {
		check = pack.LoadBuiltIn
	}
	p, err := check(files)
	if err != nil {
		return nil, err
	}
	if p.Digest != digest {
		return nil, fmt.Errorf("its files have the digest %s", p.Digest)
	}
	return p, nil
}
