package publicport

import (
	"context"
	"io"
	"net/http"
	"slices"
	"time"

	"connectrpc.com/grpchealth"

	"github.com/glovebox-dev/glovebox/internal/fault"
)

const healthTimeout = 2 * time.Second

// health answers both gRPC's health check and /healthz.
type health struct {
	services []string
	healthy  func(context.Context) error
	errors   Errors
}

func (h health) serving(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, healthTimeout)
	defer cancel()
	return h.healthy(ctx) == nil
}

func (h health) Check(ctx context.Context, req *grpchealth.CheckRequest) (*grpchealth.CheckResponse, error) {
	if req.Service != "" && !slices.Contains(h.services, req.Service) {
		return nil, fault.NotFound("service", req.Service)
	}
	if !h.serving(ctx) {
		return &grpchealth.CheckResponse{Status: grpchealth.StatusNotServing}, nil
	}
	return &grpchealth.CheckResponse{Status: grpchealth.StatusServing}, nil
}

func (h health) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if !h.serving(r.Context()) {
		h.errors.Write(w, r, fault.Unavailable("this replica lacks something that it needs; /readyz says what"))
		return
	}
	_, _ = io.WriteString(w, "ok\n")
}
