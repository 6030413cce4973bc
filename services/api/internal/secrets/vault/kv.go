package vault

import (
	"context"
	"strings"

	"github.com/hashicorp/vault/api"

	"github.com/glovebox-dev/glovebox/services/api/internal/secrets"
)

// kvPath gives each version a key of its own, which is erased whole. The mount is named for the layer.
func kvPath(section string, ref secrets.Ref) string {
	return strings.Join([]string{secrets.Layer, section, ref.Tenant, ref.Name, ref.Version}, "/")
}

func (*Vault) Name() string { return "vault" }

func (v *Vault) Put(ctx context.Context, ref secrets.Ref, value secrets.Value) error {
	return v.call(ctx, func(l *login) error {
		reply, err := l.client.Logical().WriteWithContext(ctx, kvPath("data", ref), map[string]any{
			"data": map[string]any{"value": value.Reveal()}, "options": map[string]any{"cas": 0},
		})
		if err == nil && (reply == nil || reply.Data["version"] == nil) {
			return &secrets.Failure{Reason: "Vault's mount `" + secrets.Layer + "` is not KV version 2"}
		}
		return err
	})
}

func (v *Vault) Get(ctx context.Context, ref secrets.Ref) (secrets.Value, error) {
	var reply *api.Secret
	err := v.call(ctx, func(l *login) (err error) {
		reply, err = l.client.Logical().ReadWithContext(ctx, kvPath("data", ref))
		return err
	})
	if err != nil {
		return secrets.Value{}, err
	}
	if reply != nil {
		fields, _ := reply.Data["data"].(map[string]any)
		if text, ok := fields["value"].(string); ok {
			return secrets.NewValue(text), nil
		}
	}
	return secrets.Value{}, secrets.ErrNoValue
}

func (v *Vault) Delete(ctx context.Context, ref secrets.Ref) error {
	return v.call(ctx, func(l *login) error {
		_, err := l.client.Logical().DeleteWithContext(ctx, kvPath("metadata", ref))
		return err
	})
}
