package mcpserver

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strings"
	"sync"

	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

const sessionHeader = "Mcp-Session-Id"

// sessionID is RANDOM.EDITION.CHECK, with the edition of the key's tools at its start.
// It grants nothing, so its check is no secret: it only keeps two keys' sessions apart.
type sessionID string

func newSession(caller *call.Caller, edition string) sessionID {
	named := rand.Text() + "." + edition
	return sessionID(named + "." + shortHash(caller.Tenant, caller.KeyId, named))
}

func (id sessionID) belongsTo(caller *call.Caller) bool {
	parts := strings.SplitN(string(id), ".", 3)
	return len(id) <= 128 && len(parts) == 3 && parts[2] == shortHash(caller.Tenant, caller.KeyId, parts[0]+"."+parts[1])
}

// edition is for an id that belongs to some caller.
func (id sessionID) edition() string { return strings.Split(string(id), ".")[1] }

func shortHash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return hex.EncodeToString(sum[:12])
}

// callName is how a notification names the request that it cancels.
type callName struct {
	session sessionID
	request any
}

// openCalls are the requests on this replica that a notification can cancel.
type openCalls struct{ cancels sync.Map }

func (o *openCalls) add(name callName, cancel context.CancelFunc) (remove func()) {
	o.cancels.Store(name, &cancel)
	return func() { o.cancels.CompareAndDelete(name, &cancel) }
}

func (o *openCalls) cancel(name callName) {
	if cancel, open := o.cancels.Load(name); open {
		(*cancel.(*context.CancelFunc))()
	}
}
