package permits

import (
	"context"
	"slices"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/egressv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/policy"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
)

// heartbeatPatience lets a replica that has just started hear from a host.
const heartbeatPatience = 3 * time.Second

// presets returns one host's form of the presets that a policy names.
func (s *Service) presets(ctx context.Context, hostID string, parsed *policy.Policy) ([]*egressv1.Preset, error) {
	return presetsOf(ctx, parsed, func() []*hostv1.Heartbeat {
		if heartbeat, ok := s.Fleet.Heartbeat(hostID); ok {
			return []*hostv1.Heartbeat{heartbeat}
		}
		return nil
	})
}

// presetsOf returns each preset that a policy names, from the first heartbeat that offers it.
func presetsOf(ctx context.Context, parsed *policy.Policy, listen func() []*hostv1.Heartbeat) (found []*egressv1.Preset, err error) {
	named := parsed.Presets()
	if len(named) == 0 {
		return nil, nil
	}
	heard := listen()
	for retry := (hosts.Retry{For: heartbeatPatience}); len(heard) == 0; heard = listen() {
		if !retry.Wait(ctx) {
			return nil, fault.Unavailable("no host's heartbeat has said where the presets download from; try again shortly")
		}
	}
	for _, name := range named {
		for _, heartbeat := range heard {
			if i := slices.IndexFunc(heartbeat.Presets, func(p *egressv1.Preset) bool { return p.Name == name }); i >= 0 {
				found = append(found, heartbeat.Presets[i])
				break
			}
		}
	}
	return found, nil
}
