package main

import (
	"context"
	"errors"
	"fmt"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// gate times reads that the gate has no part in beside those that it weighs and counts, and writes beside their replays.
func gate(ctx context.Context) error {
	return withOutside(func(o outside) error {
		return withInstance(func(g *instance) error {
			return withEarlier(func(old *instance) error { return compareGate(ctx, g, old) }, o.flags()...)
		}, o.flags()...)
	})
}

func policyFor(risk, more string) string {
	return fmt.Sprintf("egress: {allow: [{host: %s, token_scope: 'bench:%s'}]}\n%s", originHost, risk, more)
}

// permitWrites stores a secret whose writes are risky, and lets any number of them through the gate.
func (g *instance) permitWrites(ctx context.Context) error {
	_, rulesErr := g.Client.Rules.PutRules(ctx, &gloveboxv1.PutRulesRequest{Rules: "permit: [{name: bench, scope: 'bench:billing'}]"})
	_, limitErr := g.Client.Tenants.UpdateTenant(ctx, &gloveboxv1.UpdateTenantRequest{
		Name: "default", Settings: &gloveboxv1.TenantSettings{KeyWritesPerHour: new(uint32(1e9))},
	})
	return errors.Join(rulesErr, limitErr, g.store(ctx, "billing"))
}

func compareGate(ctx context.Context, g, old *instance) error {
	if err := errors.Join(g.permitWrites(ctx), g.store(ctx, "read")); err != nil {
		return err
	}
	free, freeErr := g.sandboxedBy(ctx, "with a read secret", policyFor("read", ""))
	risky, riskyErr := g.sandboxedBy(ctx, "with a billing secret", policyFor("billing", "limits: {writes: 1000000}"))
	counted, countedErr := g.sandboxedBy(ctx, "and with limits", policyFor("billing", "limits: {requests: 10000000, upload_mib: 100000}"))
	if err := errors.Join(freeErr, riskyErr, countedErr); err != nil {
		return err
	}
	ways := []way{free, risky, counted}
	if old != nil {
		if err := old.store(ctx, "billing"); err != nil {
			return err
		}
		earlier, err := old.sandboxedBy(ctx, "in the earlier build", policyFor("billing", ""))
		if err != nil {
			return err
		}
		ways = append(ways, earlier)
	}
	took, err := alternate(ctx, "µs a GET", 101, role{Requests: *samples}, ways...)
	if err != nil {
		return err
	}
	for _, peer := range append([]way{free}, ways[3:]...) {
		atMost("a read with a billing secret over one "+peer.name, took[risky.name]/took[peer.name], 1.05)
		atMost("  and with limits on requests and uploads", took[counted.name]/took[peer.name], 1.05)
	}
	if old != nil {
		atMost("  with a read secret", took[free.name]/took[ways[3].name], 1.05)
	}

	sent := withNewPaths(risky)
	free.name, sent.name, risky.name = "not risky", "a write, by a standing permit", "a replay"
	if took, err = alternate(ctx, "µs a POST", 9, role{Requests: *samples / 3, Post: true}, free, sent, risky); err != nil {
		return err
	}
	atMost("a replay over a write through the gate", took[risky.name]/took[sent.name], 1)
	atMost("  over a POST that is not risky", took[risky.name]/took[free.name], 1)
	return nil
}
