package api

import (
	"cmp"
	"context"
	"fmt"
	"time"

	"github.com/glovebox-dev/glovebox/services/api/internal/joins"
)

// DefaultHostCertLife is how long a host's certificate lasts unless Config says otherwise.
const DefaultHostCertLife = 24 * time.Hour

func (p *parts) addJoins(ctx context.Context) error {
	p.joins = &joins.Service{
		Store: p.store, Events: p.events, Fleet: p.fleet, Bus: p.nc,
		Authority: p.config.HostAuthority, Life: cmp.Or(p.config.HostCertLife, DefaultHostCertLife), EgressAuthority: p.config.EgressAuthority,
	}
	if p.joins.Authority == nil {
		return nil
	}
	p.loops = append(p.loops, p.joins.Follow, p.joins.Purge)
	if err := p.joins.Spread(ctx); err != nil {
		return fmt.Errorf("read which hosts were removed: %w", err)
	}
	return nil
}
