package templates

import (
	"context"
	"slices"
	"time"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// askAgainAfter paces the builds of a host on which they fail.
const askAgainAfter = 5 * time.Minute

// Spread reports whether some host that would take a sandbox has its built-in template. If so, it has the others that would begin to build it.
func (s *Service) Spread(life context.Context, tenant string, shape *hostv1.Shape, strict bool) (built bool) {
	name := shape.Template
	var lacking []*hostv1.Heartbeat
	for _, beat := range s.Fleet.Live() {
		switch host := beat.GetHost(); {
		case beat.GetCordon().GetOn(), !slices.Contains(host.GetIsolations(), shape.Isolation):
		case !fleet.Judge(host.GetDedication(), host.GetSandboxes() == 0, tenant, strict).Takes():
		case slices.ContainsFunc(host.GetTemplates(), func(t *v1.Template) bool { return t.Name == name }):
			built = true
		default:
			lacking = append(lacking, beat)
		}
	}
	if !built {
		return false
	}
	for _, beat := range lacking {
		key := [2]string{beat.GetHost().GetId(), name}
		if _, asked := s.building.LoadOrStore(key, true); !asked {
			time.AfterFunc(askAgainAfter, func() { s.building.Delete(key) })
			go s.askToBuild(life, beat, name)
		}
	}
	return true
}

// askToBuild hangs up at the first word, since the build goes on by itself. The host logs a failure.
func (s *Service) askToBuild(ctx context.Context, beat *hostv1.Heartbeat, name string) {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	stream, err := s.Fleet.Client(beat.GetHost().GetId(), beat.Address).BuiltIn.BuildBuiltIn(ctx, &hostv1.BuildBuiltInRequest{Name: name})
	if err == nil {
		stream.Receive()
		cancel() // Close would wait for the rest of the stream.
		_ = stream.Close()
	}
}
