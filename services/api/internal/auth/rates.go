package auth

import (
	"slices"
	"time"

	"golang.org/x/time/rate"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
)

// limiters are one tenant's. An admin's revocations and stops are counted apart,
// so that the key which uses up the rate can be stopped. So are the tool layer's own refusals,
// and requests to ports, which a sandbox's page or a preview's visitor can make without a key.
type limiters struct{ calls, brakes, refusals, ports *rate.Limiter }

// at returns l if that has the rate, and otherwise fresh ones.
func (l limiters) at(perSecond int) limiters {
	if l.calls != nil && l.calls.Burst() == 2*perSecond {
		return l
	}
	fresh := func() *rate.Limiter { return rate.NewLimiter(rate.Limit(perSecond), 2*perSecond) }
	return limiters{fresh(), fresh(), fresh(), fresh()}
}

func (k *Keyring) limitersOf(p *Principal) limiters {
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.limiters[p.Tenant.Name]
}

func (l limiters) allow(p *Principal, procedure string) bool {
	if slices.Contains(brakes, procedure) && p.Administers() && !p.Stopped() {
		return l.brakes.Allow()
	}
	if procedure == gloveboxv1connect.PortServiceForwardPortProcedure {
		return l.ports.Allow()
	}
	return p.Delegated && slices.Contains(reports, procedure) || l.calls.Allow()
}

// CountRefusal admits the record of a call that the tool layer has refused by itself.
func (k *Keyring) CountRefusal(p *Principal) error {
	if !k.limitersOf(p).refusals.Allow() {
		return errThrottled(p)
	}
	return nil
}

func errThrottled(p *Principal) error {
	return fault.Throttled(time.Second,
		"tenant %s has passed its requests_per_second of %d; slow down, or ask an operator to raise it", p.Tenant.Name, p.Tenant.RequestsPerSecond)
}
