// Package callers finds out from the API whose key a request has.
package callers

import (
	"context"
	"crypto/sha256"
	"errors"
	"maps"
	"net/http"
	"strings"
	"sync"
	"time"

	"connectrpc.com/connect"
	"golang.org/x/sync/singleflight"

	"github.com/glovebox-dev/glovebox/internal/fault"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

const (
	// cacheLife bounds how long a revoked key can still list packs. The API itself judges each call and change.
	cacheLife = time.Second
	// keepFor is how long a key's client is kept without use.
	keepFor = time.Minute
	// askTimeout outlasts a restart of the API.
	askTimeout  = 10 * time.Second
	maxKeyBytes = 256
)

// Callers authenticates keys. It is safe for concurrent use.
type Callers struct {
	api    glovebox.Options
	asking singleflight.Group

	mu      sync.Mutex
	known   map[[sha256.Size]byte]answer
	sweptAt time.Time
}

type answer struct {
	caller *call.Caller
	asked  time.Time
}

// New returns callers who reach the API at a URL through client, with the tool layer's token beside their keys.
func New(url, token string, client *http.Client) *Callers {
	return &Callers{api: glovebox.Options{URL: url, Delegate: token, HTTPClient: client}, known: map[[sha256.Size]byte]answer{}}
}

// Authenticate returns a key's caller, which is shared and must not be changed. Its errors are Connect errors.
func (c *Callers) Authenticate(ctx context.Context, key string) (*call.Caller, error) {
	// Given no key, the SDK would look for the machine's own.
	if key == "" {
		return nil, fault.New(connect.CodeUnauthenticated, "this call needs a key: send the header `Authorization: Bearer KEY`")
	}
	if len(key) > maxKeyBytes || strings.ContainsFunc(key, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return nil, fault.New(connect.CodeUnauthenticated, "the key is unknown or was revoked")
	}
	hash := sha256.Sum256([]byte(key))
	c.mu.Lock()
	last := c.known[hash]
	c.mu.Unlock()
	if time.Since(last.asked) < cacheLife {
		return last.caller, nil
	}
	select {
	case shared := <-c.asking.DoChan(string(hash[:]), func() (any, error) { return c.ask(hash, key, last.caller) }):
		if shared.Err != nil {
			return nil, Relay(shared.Err)
		}
		return shared.Val.(*call.Caller), nil
	case <-ctx.Done():
		return nil, connect.NewError(connect.CodeCanceled, ctx.Err())
	}
}

// ask serves everyone who waits for the key, so none of them can cancel it.
func (c *Callers) ask(hash [sha256.Size]byte, key string, last *call.Caller) (_ *call.Caller, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), askTimeout)
	defer cancel()
	caller, asked := &call.Caller{}, time.Now()
	if last != nil {
		caller.API = last.API
	} else {
		options := c.api
		options.Key = key
		if caller.API, err = glovebox.New(options); err != nil {
			return nil, err
		}
	}
	if caller.Caller, err = caller.API.Calls.GetCaller(ctx, &v1.GetCallerRequest{}); connect.CodeOf(err) == connect.CodePermissionDenied {
		// Every role may ask, so it is the token that was refused.
		return nil, errors.New("the API does not take the tool layer's token, whose hash must be its --tools-token-sha256: " + err.Error())
	} else if err != nil {
		return nil, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if time.Since(c.sweptAt) > keepFor {
		c.sweptAt = asked
		maps.DeleteFunc(c.known, func(_ [sha256.Size]byte, old answer) bool { return time.Since(old.asked) > keepFor })
	}
	c.known[hash] = answer{caller, asked}
	return caller, nil
}
