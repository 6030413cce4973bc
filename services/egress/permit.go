package egress

import (
	"crypto/sha256"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/policy"
	"github.com/glovebox-dev/glovebox/internal/policy/engine"
	"github.com/glovebox-dev/glovebox/internal/token"
)

// permit is what one sandbox may reach. Apart from its leases it never changes.
type permit struct {
	*egressv1.Permit
	engine       *engine.Engine
	policyDigest [sha256.Size]byte
	// tokens are the sandbox's own, by scope.
	tokens map[string]string
	// leases are by the secret's name. They go with the permit, which is how a rotation arrives.
	leases map[string]*lease
}

func newPermit(message *egressv1.Permit, sandboxID string) (*permit, error) {
	decider, err := engine.New(message.Rules)
	if err != nil {
		return nil, err
	}
	p := &permit{Permit: message, engine: decider, tokens: map[string]string{}, leases: map[string]*lease{}}
	p.policyDigest = sha256.Sum256([]byte(message.Rules.GetPolicy()))
	for _, binding := range message.Bindings {
		p.tokens[binding.Scope], p.leases[binding.Name] = token.For(sandboxID, binding.Scope), new(lease)
	}
	return p, nil
}

func isBound(binding *egressv1.Binding, host string) bool {
	return slices.ContainsFunc(binding.Hosts, func(pattern string) bool { return policy.HostMatches(pattern, host) })
}

func (p *permit) issued(candidate string) bool {
	for _, own := range p.tokens {
		if own == candidate {
			return true
		}
	}
	return false
}
