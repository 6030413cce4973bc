package server

import (
	"context"
	"net/http"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1/egressv1connect"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1/gatev1connect"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1/hostv1connect"
	"github.com/glovebox-dev/glovebox/internal/replicas"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/services/api/internal/approvals"
	"github.com/glovebox-dev/glovebox/services/api/internal/compute"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/permits"
)

// PeerRoutes returns the handler of the port that hosts and their egress call.
func PeerRoutes(rules *permits.Service, work *compute.Service, gate *approvals.Service, leases hosts.Leases) http.Handler {
	mux := http.NewServeMux()
	mux.Handle(replicas.HealthPath, replicas.Health(rules.Store.Ping))
	options := connect.WithHandlerOptions(rpc.Options(), connect.WithInterceptors(connect.UnaryInterceptorFunc(asHost)))
	mux.Handle(egressv1connect.NewPermitServiceHandler(permitHandler{rules, work}, options))
	mux.Handle(gatev1connect.NewActServiceHandler(approvals.Relay{Service: gate}, options))
	mux.Handle(hostv1connect.NewLeaseServiceHandler(leases, options))
	mux.Handle(hostv1connect.NewTemplateSourceServiceHandler(templateSource{work.Templates}, options))
	mux.Handle(hostv1connect.NewVolumeSourceServiceHandler(volumeSource{work.Volumes}, options))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		mux.ServeHTTP(w, r.WithContext(context.WithValue(r.Context(), peerKey{}, rpc.PeerOf(r))))
	})
}

type peerKey struct{}

// asHost refuses a caller that is not the host which its message names.
func asHost(next connect.UnaryFunc) connect.UnaryFunc {
	return func(ctx context.Context, req connect.AnyRequest) (connect.AnyResponse, error) {
		var hostID string
		switch message := req.Any().(type) {
		case *gatev1.ListKeysRequest:
			return next(ctx, req) // They are public.
		case interface{ GetSubject() *gatev1.Subject }:
			hostID = message.GetSubject().GetHostId()
		case interface{ GetHostId() string }:
			hostID = message.GetHostId()
		}
		if err := mustBeHost(ctx, hostID); err != nil {
			return nil, err
		}
		res, err := next(ctx, req)
		if err != nil {
			return nil, public(ctx, err)
		}
		return res, nil
	}
}

func mustBeHost(ctx context.Context, hostID string) error {
	if caller, _ := ctx.Value(peerKey{}).(rpc.Peer); !caller.IsHost(hostID) {
		return fault.Denied("the client certificate must have the host's id, %.64q, as its common name or as a DNS name", hostID)
	}
	return nil
}

// permitHandler is glovebox.egress.v1.PermitService.
type permitHandler struct {
	permits *permits.Service
	compute *compute.Service
}

func (h permitHandler) GetPermit(ctx context.Context, req *egressv1.GetPermitRequest) (*egressv1.Permit, error) {
	return h.permits.Permit(ctx, req.HostId, req.SandboxId)
}

func (h permitHandler) LeaseSecret(ctx context.Context, req *egressv1.LeaseSecretRequest) (*egressv1.Credential, error) {
	return h.permits.Lease(ctx, req)
}

func (h permitHandler) LabelTask(ctx context.Context, req *egressv1.LabelTaskRequest) (*egressv1.LabelTaskResponse, error) {
	return &egressv1.LabelTaskResponse{}, h.compute.LabelForHost(ctx, req.HostId, req.SandboxId)
}
