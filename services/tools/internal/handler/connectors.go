package handler

import (
	"context"

	"google.golang.org/protobuf/types/known/timestamppb"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/callers"
	"github.com/glovebox-dev/glovebox/services/tools/internal/credentials"
	"github.com/glovebox-dev/glovebox/services/tools/internal/store/db"
)

// connectors is glovebox.tools.v1.ConnectorService.
type connectors struct{ credentials *credentials.Service }

func (h connectors) PutCredential(ctx context.Context, req *toolsv1.PutCredentialRequest) (*toolsv1.Credential, error) {
	row, err := h.credentials.Put(ctx, callers.From(ctx), req)
	return credentialMessage(row), err
}

func (h connectors) GetCredential(ctx context.Context, req *toolsv1.GetCredentialRequest) (*toolsv1.Credential, error) {
	row, err := h.credentials.Get(ctx, callers.From(ctx).Tenant, req.Name)
	return credentialMessage(row), err
}

func (h connectors) ListCredentials(ctx context.Context, req *toolsv1.ListCredentialsRequest) (*toolsv1.ListCredentialsResponse, error) {
	rows, next, err := h.credentials.List(ctx, callers.From(ctx).Tenant, req)
	reply := &toolsv1.ListCredentialsResponse{NextPageToken: next}
	for _, row := range rows {
		reply.Items = append(reply.Items, credentialMessage(row))
	}
	return reply, err
}

func (h connectors) DeleteCredential(ctx context.Context, req *toolsv1.DeleteCredentialRequest) (*toolsv1.DeleteCredentialResponse, error) {
	return &toolsv1.DeleteCredentialResponse{}, h.credentials.Delete(ctx, callers.From(ctx), req.Name)
}

func credentialMessage(row db.Credential) *toolsv1.Credential {
	return &toolsv1.Credential{
		Name: row.Name, Layer: credentials.Layer, Hosts: row.Hosts, Scope: row.Scope, Risk: row.Risk, Header: row.Header, Version: row.Version,
		CreatedAt: timestamppb.New(row.CreatedAt), UpdatedAt: timestamppb.New(row.UpdatedAt),
	}
}
