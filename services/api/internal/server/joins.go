package server

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/joinv1"
	"github.com/glovebox-dev/glovebox/internal/gen/joinv1/joinv1connect"
	"github.com/glovebox-dev/glovebox/internal/replicas"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/services/api/internal/joins"
)

// The bounds of a call that anyone may make.
const (
	maxJoinBytes = 8 << 10
	joinArrival  = 10 * time.Second
	// joinsAtOnce leaves the database's other connections to the callers who have a key.
	joinsAtOnce = 4
	joinWait    = time.Second
)

// AdmitHosts stands before the routes of the peer port. A caller without a certificate can only join,
// and one with a cell's certificate gets further only as a host that has not been removed.
func AdmitHosts(service *joins.Service, next http.Handler) http.Handler {
	_, certificates := joinv1connect.NewJoinServiceHandler(joinHandler{service, make(chan struct{}, joinsAtOnce)}, rpc.Options(), connect.WithReadMaxBytes(maxJoinBytes))
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		caller, route := rpc.PeerOf(r), next
		var err error
		switch {
		case r.URL.Path == joinv1connect.JoinServiceJoinProcedure:
			w.Header().Set("Connection", "close")
			_ = http.NewResponseController(w).SetReadDeadline(time.Now().Add(joinArrival))
		case caller.Anonymous():
			w.Header().Set("Connection", "close")
			_ = http.NewResponseController(w).SetReadDeadline(time.Now())
			err = fault.New(connect.CodeUnauthenticated, "this port needs a host's certificate; see `glovebox join`")
		case caller.Name != "" && r.URL.Path != replicas.HealthPath: // A probe must not wait for the database.
			err = service.Admit(r.Context(), caller.Holder)
		}
		if err != nil {
			_ = connect.NewErrorWriter().Write(w, r, public(r.Context(), err))
			return
		}
		if r.URL.Path == joinv1connect.JoinServiceJoinProcedure || r.URL.Path == joinv1connect.JoinServiceRenewProcedure {
			r.Header.Del("Traceparent") // Anyone may call these.
			route, r.Body = certificates, http.MaxBytesReader(w, r.Body, maxJoinBytes)
			r = r.WithContext(context.WithValue(r.Context(), applicantKey{}, applicant{caller, r.RemoteAddr}))
		}
		route.ServeHTTP(w, r)
	})
}

type applicantKey struct{}

type applicant struct {
	rpc.Peer
	address string
}

// joinHandler is glovebox.join.v1.JoinService.
type joinHandler struct {
	joins *joins.Service
	turns chan struct{}
}

func (h joinHandler) Join(ctx context.Context, req *joinv1.JoinRequest) (*joinv1.Certificate, error) {
	select {
	case h.turns <- struct{}{}:
		defer func() { <-h.turns }()
	case <-time.After(joinWait):
		return nil, public(ctx, fault.Unavailable("too many hosts are joining at once; try again shortly"))
	}
	caller, _ := ctx.Value(applicantKey{}).(applicant)
	certificate, err := h.joins.Join(ctx, req, caller.address)
	if err != nil {
		// Only a real token gets these answers, so a stranger cannot fill the log.
		if code := connect.CodeOf(err); code == connect.CodePermissionDenied || code == connect.CodeAlreadyExists {
			slog.Warn("refused a join", "host", req.HostId, "address", caller.address, "error", err)
		}
		return nil, public(ctx, err)
	}
	return certificate, nil
}

func (h joinHandler) Renew(ctx context.Context, req *joinv1.RenewRequest) (*joinv1.Certificate, error) {
	caller, _ := ctx.Value(applicantKey{}).(applicant)
	certificate, err := h.joins.Renew(ctx, caller.Holder, req, caller.address)
	if err != nil {
		return nil, public(ctx, err)
	}
	return certificate, nil
}
