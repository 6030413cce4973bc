package handler

import (
	"context"

	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/accounts"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// Keys is glovebox.v1.KeyService.
type Keys struct{ Accounts *accounts.Service }

func (h Keys) CreateKey(ctx context.Context, req *v1.CreateKeyRequest) (*v1.Key, error) {
	claim, err := claimOf(ctx, req)
	if err != nil {
		return nil, err
	}
	key, secret, err := h.Accounts.CreateKey(ctx, auth.From(ctx), req, claim)
	if err != nil {
		return nil, err
	}
	message := keyMessage(key)
	message.Key = &secret
	return message, nil
}

func (h Keys) ListKeys(ctx context.Context, req *v1.ListKeysRequest) (*v1.ListKeysResponse, error) {
	keys, next, err := h.Accounts.ListKeys(ctx, auth.From(ctx), req)
	return &v1.ListKeysResponse{Items: each(keys, keyMessage), NextPageToken: next}, err
}

func (h Keys) RevokeKey(ctx context.Context, req *v1.RevokeKeyRequest) (*v1.Key, error) {
	return reply(keyMessage)(h.Accounts.RevokeKey(ctx, auth.From(ctx), req.Id))
}

func (h Keys) StopKey(ctx context.Context, req *v1.StopKeyRequest) (*v1.Key, error) {
	return reply(keyMessage)(h.Accounts.StopKey(ctx, auth.From(ctx), req.Id))
}

func (h Keys) ResumeKey(ctx context.Context, req *v1.ResumeKeyRequest) (*v1.Key, error) {
	return reply(keyMessage)(h.Accounts.ResumeKey(ctx, auth.From(ctx), req.Id))
}

func keyMessage(key db.Key) *v1.Key {
	return &v1.Key{
		Id: key.ID, Tenant: key.Tenant, Role: key.Role, Name: key.Name, Operator: key.Operator, Ceiling: key.Ceiling,
		Owner: key.Owner, Cleared: key.Cleared, MemberId: key.MemberID,
		CreatedAt: timestamp(&key.CreatedAt), RevokedAt: timestamp(key.RevokedAt), StoppedAt: timestamp(key.StoppedAt),
	}
}
