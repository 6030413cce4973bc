package vault

import (
	"context"
	"strings"

	"github.com/hashicorp/vault/api"

	"github.com/glovebox-dev/glovebox/internal/secretstore"
)

// kvPath gives each version a key of its own, which is erased whole.
func (v *Vault) kvPath(section string, ref secretstore.Ref) string {
	return strings.Join([]string{v.config.Mount, section, ref.Tenant, ref.Name, ref.Version}, "/")
}

func (*Vault) Name() string { return "vault" }

func (v *Vault) Put(ctx context.Context, ref secretstore.Ref, value secretstore.Value) error {
	return v.call(ctx, func(l *login) error {
		reply, err := l.client.Logical().WriteWithContext(ctx, v.kvPath("data", ref), map[string]any{
			"data": map[string]any{"value": value.Reveal()}, "options": map[string]any{"cas": 0},
		})
		if err == nil && (reply == nil || reply.Data["version"] == nil) {
			return &secretstore.Failure{Reason: "Vault's mount `" + v.config.Mount + "` is not KV version 2"}
		}
		return err
	})
}

func (v *Vault) Get(ctx context.Context, ref secretstore.Ref) (secretstore.Value, error) {
	var reply *api.Secret
	err := v.call(ctx, func(l *login) (err error) {
		reply, err = l.client.Logical().ReadWithContext(ctx, v.kvPath("data", ref))
		return err
	})
	if err != nil {
		return secretstore.Value{}, err
	}
	if reply != nil {
		fields, _ := reply.Data["data"].(map[string]any)
		if text, ok := fields["value"].(string); ok {
			return secretstore.NewValue(text), nil
		}
	}
	return secretstore.Value{}, secretstore.ErrNoValue
}

func (v *Vault) Delete(ctx context.Context, ref secretstore.Ref) error {
	return v.call(ctx, func(l *login) error {
		_, err := l.client.Logical().DeleteWithContext(ctx, v.kvPath("metadata", ref))
		return err
	})
}
