package handler

import (
	"context"
	"unicode/utf8"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/pack"
	"github.com/glovebox-dev/glovebox/internal/page"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
	"github.com/glovebox-dev/glovebox/services/tools/internal/callers"
	"github.com/glovebox-dev/glovebox/services/tools/internal/dispatch"
	"github.com/glovebox-dev/glovebox/services/tools/internal/erasure"
	"github.com/glovebox-dev/glovebox/services/tools/internal/registry"
	"github.com/glovebox-dev/glovebox/services/tools/internal/sandboxed"
)

// packs is glovebox.tools.v1.PackService.
type packs struct {
	registry   *registry.Registry
	erasure    *erasure.Service
	dispatcher *dispatch.Dispatcher
}

func mustReview(caller *call.Caller, field string) error {
	if callers.Reviews(caller) {
		return nil
	}
	return fault.Denied("%s needs an approver's key, an auditor's, or an admin's without a ceiling", field)
}

func (h packs) ListPacks(ctx context.Context, req *toolsv1.ListPacksRequest) (*toolsv1.ListPacksResponse, error) {
	caller := callers.From(ctx)
	if err := mustReview(caller, "all"); req.All && err != nil {
		return nil, err
	}
	all, err := h.registry.All(ctx, caller.Tenant)
	if err != nil {
		return nil, err
	}
	entries, next, err := page.List[*registry.Entry]{
		Valid: utf8.ValidString,
		Key:   func(e *registry.Entry) string { return e.Name },
		Fetch: func(after string, count int32) (found []*registry.Entry, _ error) {
			for _, e := range all {
				// A key that calls none sees those that some key may call.
				shown := req.All || e.CallableBy(caller) || !callers.Calls(caller.Role) && e.Pinned.Pack != nil
				if shown && e.Name > after && len(found) < int(count) {
					found = append(found, e)
				}
			}
			return found, nil
		},
	}.Page(req)
	reply := &toolsv1.ListPacksResponse{NextPageToken: next}
	for _, e := range entries {
		reply.Items = append(reply.Items, summary(caller, e, inUse(e)))
	}
	return reply, err
}

func (h packs) GetPack(ctx context.Context, req *toolsv1.GetPackRequest) (*toolsv1.Pack, error) {
	caller := callers.From(ctx)
	if err := mustReview(caller, "newest"); req.Newest && err != nil {
		return nil, err
	}
	e, err := h.registry.Get(ctx, caller.Tenant, req.Name)
	if err != nil {
		return nil, err
	} else if e == nil || !e.CallableBy(caller) && !callers.Reviews(caller) {
		return nil, fault.NotFound("pack", req.Name)
	}
	version := inUse(e)
	if req.Newest {
		version = e.Newest
	}
	reply, p := summary(caller, e, version), version.Pack
	if p == nil {
		return reply, nil
	}
	if callers.Reviews(caller) {
		for _, path := range p.Files.Paths() {
			reply.Files = append(reply.Files, &toolsv1.PackFile{Path: path, Content: p.Files[path]})
		}
		reply.Conduct = conduct(p)
	}
	input := dispatch.InputSchema(p)
	reply.InputSchemaJson, reply.OutputSchemaJson = string(input), string(p.Output.JSON)
	reply.InputSchema, reply.OutputSchema = &structpb.Struct{}, &structpb.Struct{}
	if err := reply.InputSchema.UnmarshalJSON(input); err != nil {
		return nil, err
	}
	return reply, reply.OutputSchema.UnmarshalJSON(p.Output.JSON)
}

func (h packs) AddPack(ctx context.Context, req *toolsv1.AddPackRequest) (*toolsv1.Pack, error) {
	files := pack.Files{}
	for _, file := range req.Files {
		if _, twice := files[file.Path]; twice {
			return nil, fault.Invalid("files", "%q is given twice", file.Path)
		}
		files[file.Path] = file.Content
	}
	e, err := h.registry.Add(ctx, callers.From(ctx), files)
	if err != nil {
		return nil, err
	}
	return summary(callers.From(ctx), e, e.Newest), nil
}

func (h packs) ApprovePack(ctx context.Context, req *toolsv1.ApprovePackRequest) (*toolsv1.Pack, error) {
	e, err := h.registry.Approve(ctx, callers.From(ctx), req)
	if err != nil {
		return nil, err
	}
	return summary(callers.From(ctx), e, e.Pinned), nil
}

func (h packs) RevokePack(ctx context.Context, req *toolsv1.RevokePackRequest) (*toolsv1.Pack, error) {
	e, err := h.registry.Revoke(ctx, callers.From(ctx), req.Name)
	if err != nil {
		return nil, err
	}
	return summary(callers.From(ctx), e, e.Newest), nil
}

func (h packs) DeletePack(ctx context.Context, req *toolsv1.DeletePackRequest) (*toolsv1.DeletePackResponse, error) {
	return &toolsv1.DeletePackResponse{}, h.registry.Delete(ctx, callers.From(ctx), req.Name)
}

func (h packs) ForgetTenant(ctx context.Context, req *toolsv1.ForgetTenantRequest) (*toolsv1.ForgetTenantResponse, error) {
	// An operator finds every tenant that exists.
	if _, err := callers.From(ctx).API.Tenants.GetTenant(ctx, &v1.GetTenantRequest{Name: req.Name}); err == nil {
		return nil, fault.Precondition("tenant %s exists; delete it with `glovebox tenant delete %[1]s`", req.Name)
	} else if connect.CodeOf(err) != connect.CodeNotFound {
		return nil, callers.Relay(err)
	}
	return &toolsv1.ForgetTenantResponse{}, h.erasure.Erase(ctx, req.Name)
}

func (h packs) CallPack(ctx context.Context, req *toolsv1.CallPackRequest) (*toolsv1.CallResult, error) {
	arguments, err := argumentsOf(req)
	if err != nil {
		return nil, err
	}
	request := call.Request{Pack: req.Name, Arguments: arguments, Task: req.Task, Wait: dispatch.DefaultWait}
	if req.Wait != nil {
		request.Wait = req.Wait.AsDuration()
	}
	return h.dispatcher.Call(ctx, callers.From(ctx), request), nil
}

func inUse(e *registry.Entry) registry.Version {
	if e.Pinned.Pack != nil {
		return e.Pinned
	}
	return e.Newest
}

// summary describes one version of a pack, as a list does. A key that does not review learns nothing of what is not approved.
func summary(caller *call.Caller, e *registry.Entry, version registry.Version) *toolsv1.Pack {
	reply := &toolsv1.Pack{Name: e.Name, BuiltIn: e.BuiltIn, Digest: version.Digest, State: "approved", NewestDigest: version.Digest}
	if callers.Reviews(caller) {
		reply.State, reply.NewestDigest, reply.Approval = e.State(), e.Newest.Digest, e.Approval
	}
	p := version.Pack
	if p == nil {
		reply.Description = "This version of Glovebox does not accept the pack's files."
		return reply
	}
	reply.Version, reply.Description, reply.Family, reply.Risk = p.Version, p.Description, p.Family, p.Risk
	reply.Trust, reply.Template, reply.Secrets, reply.Takes = p.Trust, p.Template, p.Secrets(), registry.Takes(p)
	reply.Title = p.Title
	approved := call.Approved{Pack: p}
	if version.Digest == e.Pinned.Digest {
		approved.Terms = e.Approval.GetTerms()
	}
	reply.Isolation = sandboxed.Needs(approved)
	switch {
	case p.Run != nil:
		reply.Kind = "run"
	case p.HTTP != nil:
		reply.Kind = "http"
	default:
		reply.Kind = "handler"
	}
	return reply
}

func conduct(p *pack.Pack) *toolsv1.PackConduct {
	reply := &toolsv1.PackConduct{Policy: string(p.Policy), Timeout: durationpb.New(p.Timeout)}
	if p.Run != nil {
		reply.Command = p.Run.Command
	}
	if p.HTTP != nil && !p.HTTP.AnyHost() {
		reply.Method, reply.Url = p.HTTP.Method, p.HTTP.URL
	}
	if p.Target != nil {
		reply.TargetArgument, reply.TargetHosts = p.Target.Argument, p.Target.Hosts
	}
	return reply
}
