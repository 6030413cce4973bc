package engine

import (
	"context"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/policy"
)

// Connect judges a new connection. In the mode Inspect it allows one on which
// some request might pass, and each must then go to [Engine.Decide].
//
// Where rules for several modes apply, the one that names the host most exactly
// wins, and then the one that inspects most. An error means refuse.
func (e *Engine) Connect(ctx context.Context, host string, port uint16) (Decision, error) {
	key := Request{Host: host, Port: port}
	if a := e.cache.byHost.get(key); a != nil {
		return a.Decision, nil
	}
	q, refused := newQuestion(host, port)
	if refused != nil {
		return refused.Decision, nil
	}
	var best *answer
	for _, q.protocol = range e.protocolsFor(q) {
		a, err := e.ask(ctx, q)
		if err != nil {
			return Decision{Reason: err.Error()}, err
		}
		switch {
		case a.Allow && q.protocol == passthrough:
			a.Mode = Passthrough
		case a.Allow && q.protocol == tcp:
			a.Mode = TCP
		}
		if best == nil || a.beats(best, q.protocol == likelyProtocol(port)) {
			best = a
		}
	}
	if best.fix != nil {
		// A ceiling may let some requests through and still refuse a rule that allows them all.
		if problem, err := e.fitRule(ctx, *best.fix); problem == "" && err == nil {
			best.Fix = best.fix.Entry()
		}
	}
	e.cache.byHost.put(key, best)
	return best.Decision, nil
}

// Suggest returns a one-line entry for `egress.allow` that would carry a connection as [TCP] or
// [Passthrough] for the task's labels. It is empty if a deny rule, a ceiling, the trust or the
// tenant's Rego would refuse it all the same.
func (e *Engine) Suggest(ctx context.Context, host string, port uint16, mode Mode) string {
	key := Request{Host: host, Port: port, Override: mode.String()}
	if a := e.cache.byHost.get(key); a != nil {
		return a.Fix
	}
	q, refused := newQuestion(host, port)
	if refused != nil || mode == Inspect {
		return ""
	}
	q.protocol = mode.String()
	a, err := e.ask(ctx, q)
	if err != nil {
		return ""
	}
	// A rule may allow it already, and lose to one that inspects more.
	if a.fix != nil || a.Allow {
		rule := policy.RuleFor(q.host, q.port, q.protocol)
		rule.Accepts = e.labels
		a.Fix = rule.Entry()
	}
	e.cache.byHost.put(key, a)
	return a.Fix
}

// Carry judges a connection as [TCP] or [Passthrough] alone, whichever mode [Engine.Connect] would choose.
func (e *Engine) Carry(ctx context.Context, host string, port uint16, mode Mode) (Decision, error) {
	q, refused := newQuestion(host, port)
	if refused != nil {
		return refused.Decision, nil
	}
	q.protocol = mode.String()
	a, err := e.ask(ctx, q)
	if err != nil {
		return Decision{Reason: err.Error()}, err
	}
	return a.Decision, nil
}

// protocolsFor returns the protocols worth asking about, from the most inspected to the least.
func (e *Engine) protocolsFor(q question) []string {
	return slices.DeleteFunc([]string{https, plainHTTP, passthrough, tcp}, func(protocol string) bool {
		return protocol != likelyProtocol(q.port) && !e.allow.speaks(q.host, protocol)
	})
}

// likelyProtocol is what a fix assumes. A client that speaks HTTP gets a better one from [Engine.Decide].
func likelyProtocol(port uint16) string {
	switch port {
	case 443:
		return https
	case 80:
		return plainHTTP
	}
	return tcp
}

// beats compares a with the answer for a more inspected protocol. Among refusals,
// the one that says why a rule did not apply is best, and then the likely protocol's.
func (a *answer) beats(earlier *answer, likely bool) bool {
	if a.Allow || earlier.Allow {
		return a.closeness > earlier.closeness
	}
	if a.listed != earlier.listed {
		return a.listed
	}
	return likely
}
