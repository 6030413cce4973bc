package auth

import (
	"context"
	"fmt"

	"connectrpc.com/connect"
)

// BadKey is the cause of a refused sign-in. Its fields are for the audit log: the caller cannot tell a revoked key from an unknown one.
type BadKey struct {
	Missing bool
	// Tenant and ID are set for a key that was revoked.
	Tenant, ID string
}

func (b BadKey) Error() string {
	if b.Missing {
		return "this call needs a key: send the header `Authorization: Bearer KEY`"
	}
	return "the key is unknown or was revoked"
}

// badKey refuses a key that did not authenticate.
func (k *Keyring) badKey(ctx context.Context, hash []byte) error {
	var cause BadKey
	if key, err := k.store.GetKeyByHash(ctx, hash); err == nil {
		cause.Tenant, cause.ID = key.Tenant, key.ID
	}
	return connect.NewError(connect.CodeUnauthenticated, cause)
}

// WrongRole is the cause of an error that [DenyRole] made.
type WrongRole struct{ error }

// DenyRole says that no key of the caller's kind may do this.
func DenyRole(format string, args ...any) error {
	return connect.NewError(connect.CodePermissionDenied, WrongRole{fmt.Errorf(format, args...)})
}

// IsProcedure reports whether the API has one of that name.
func IsProcedure(name string) bool { return len(rules[name].roles)+len(delegatedRules[name].roles) > 0 }
