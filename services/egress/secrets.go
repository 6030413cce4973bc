package egress

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/scrub"
	"github.com/glovebox-dev/glovebox/services/egress/credential"
)

const (
	// leaseTimeout allows for a store or a token server behind the API.
	leaseTimeout = 20 * time.Second
	// rejectionGap keeps a loop of 401s from becoming a loop of calls to the API and its store.
	rejectionGap = time.Second
	// maxRemembered bounds the values, current or past, that a sandbox's replies are searched for.
	maxRemembered = 64
)

var rotated = failed(http.StatusServiceUnavailable, "the secret is being replaced; try again")

// lease is one secret's credential, for as long as it is good.
type lease struct {
	mu         sync.Mutex
	credential *credential.Secret
	until      time.Time
	failure    lastFailure
	// rejected is set when an upstream has answered 401 to the credential.
	rejected atomic.Bool
	// rejectedAt is when that last led to a new lease.
	rejectedAt time.Time
}

func (b *sandbox) lease(ctx context.Context, p *permit, binding *egressv1.Binding) (*credential.Secret, *refusal) {
	l, queued := p.leases[binding.Name], time.Now()
	l.mu.Lock()
	defer l.mu.Unlock()
	rejected := time.Since(l.rejectedAt) > rejectionGap && l.rejected.Swap(false)
	if !rejected && time.Now().Before(l.until) {
		return l.credential, nil
	} else if l.failure.at.After(queued) {
		return nil, l.failure.refusal
	}
	call, cancel := context.WithTimeout(b.traced(ctx), leaseTimeout)
	defer cancel()
	asked := time.Now()
	if rejected {
		l.rejectedAt = asked
	}
	leased, err := b.service.Permits.LeaseSecret(call, &egressv1.LeaseSecretRequest{
		HostId: b.service.HostID, SandboxId: b.id, Name: binding.Name, Rejected: rejected,
	})
	if err != nil {
		refusal := failed(http.StatusServiceUnavailable, "the credential for scope %s cannot be had: %s", binding.Scope, explainCall(err))
		if ctx.Err() == nil { // One program's hanging up is no failure for the others.
			l.failure.note(refusal)
		}
		return nil, refusal
	}
	if leased.Version != binding.Version {
		// The new value may belong to other hosts than this permit names.
		return nil, rotated
	}
	l.credential, l.until = credential.NewSecret(binding, leased), asked.Add(leased.GoodFor.AsDuration())
	b.secrets.remember(binding, leased.Value, leased.AwsSessionToken)
	return l.credential, nil
}

// explainCall passes on what the API said, and nothing of how it is reached.
func explainCall(err error) string {
	if answer, ok := errors.AsType[*connect.Error](err); !ok {
		return err.Error()
	} else if connect.IsWireError(err) {
		return answer.Message()
	}
	return "the API does not answer"
}

// secrets are the values that have gone out for a sandbox. An upstream may give
// one back in a later reply, so all replies from its hosts are scrubbed.
type secrets struct {
	mu    sync.Mutex
	known []knownSecret
}

type knownSecret struct {
	binding *egressv1.Binding
	value   string
	forms   scrub.Needles
}

func (s *secrets) remember(binding *egressv1.Binding, values ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, value := range values {
		if value != "" {
			s.known = slices.DeleteFunc(s.known, func(k knownSecret) bool { return k.value == value && k.binding.Name == binding.Name })
			s.known = append(s.known[max(0, len(s.known)+1-maxRemembered):], knownSecret{binding, value, scrub.Forms(value)})
		}
	}
}

// needles returns what to look for in a reply from host.
func (s *secrets) needles(host string) (needles scrub.Needles) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, k := range s.known {
		if isBound(k.binding, host) {
			needles = append(needles, k.forms...)
		}
	}
	return needles
}

func (s *secrets) forget() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.known = nil
}
