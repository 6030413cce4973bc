package e2b

import (
	"context"
	"net/http"
	"path"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
)

// account is one of the two users that a sandbox has.
type account string

const (
	plainUser account = "user"
	rootUser  account = "root"
)

// caller is whose rights a call has, and in which sandbox.
type caller struct {
	sandboxID string
	user      account
}

// callerOf returns the caller of a visit that named a user, or none.
func callerOf(ctx context.Context, name string) (caller, error) {
	c := caller{visitOf(ctx).Sandbox.Id, plainUser}
	switch account(name) {
	case "", plainUser:
	case rootUser:
		c.user = rootUser
	default:
		return c, fault.New(connect.CodeUnauthenticated, "invalid username %.64q: a Glovebox sandbox has only `user` and `root`", name)
	}
	return c, nil
}

// basicUser returns the name that clients send as Basic auth. It proves nothing; the token has done that.
func basicUser(header http.Header) string {
	name, _, _ := (&http.Request{Header: header}).BasicAuth()
	return name
}

func (c caller) home() string {
	if c.user == rootUser {
		return "/root"
	}
	return home
}

// resolve makes a path absolute and clean. One that is relative, or begins with `~`, starts at the user's home.
func (c caller) resolve(name string) string {
	if name == "~" || strings.HasPrefix(name, "~/") {
		name = "." + name[1:]
	}
	if path.IsAbs(name) {
		return path.Clean(name)
	}
	return path.Join(c.home(), name)
}
