package templates

import (
	"context"
	"errors"
	"io"
	"slices"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/manifest"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/hosts"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// ForHost returns a template if the host has a live sandbox of its tenant.
func (s *Service) ForHost(ctx context.Context, hostID, digest string) (db.Template, error) {
	row, err := s.Store.GetTemplateForHost(ctx, digest, hostID)
	if store.NoRow(err) {
		err = fault.NotFound("template", digest)
	}
	return row, err
}

// OpenForHost returns a layer of such a template, as it is stored.
func (s *Service) OpenForHost(ctx context.Context, req *hostv1.ReadLayerRequest) (io.ReadCloser, error) {
	template, err := s.ForHost(ctx, req.HostId, req.TemplateDigest)
	if err != nil {
		return nil, err
	} else if !slices.Contains(template.Layers, req.LayerDigest) {
		return nil, fault.NotFound("layer", req.LayerDigest)
	}
	row, err := s.UseLayer(ctx, template.Tenant, req.LayerDigest)
	if err != nil {
		return nil, err
	}
	return s.Bucket.Open(ctx, objectName(row.Tenant, row.ID))
}

// BuildBuiltIn returns once every live host has a built-in template, and meanwhile says how they get on.
func (s *Service) BuildBuiltIn(ctx context.Context, name string, note func(string) error) (*v1.Template, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	// A host builds without being listened to, so all are asked before the first is followed.
	live := s.Fleet.Live()
	if len(live) == 0 {
		return nil, fault.Unavailable("no host is live, so template %s cannot be built; try again shortly", name)
	}
	streams, failures := make([]*connect.ServerStreamForClient[hostv1.Piece], len(live)), make([]error, len(live))
	for i, heartbeat := range live {
		streams[i], failures[i] = s.Fleet.Client(heartbeat.Host.Id, heartbeat.Address).BuiltIn.BuildBuiltIn(ctx, &hostv1.BuildBuiltInRequest{Name: name})
	}
	defer func() {
		cancel() // Close would wait for the rest of a stream.
		for _, stream := range streams {
			if stream != nil {
				_ = stream.Close()
			}
		}
	}()
	built, _ := s.builtIn(name)
	for i, stream := range streams {
		if failures[i] != nil {
			return nil, hosts.Explain(failures[i])
		}
		for stream.Receive() {
			if digest := stream.Msg().GetBuiltIn().GetDigest(); digest != "" && (built.Digest == "" || digest < built.Digest) {
				built.Digest = digest
			}
			for line := range strings.Lines(string(stream.Msg().Data)) {
				if err := note(strings.ToValidUTF8(strings.TrimRight(line, "\n"), "?")); err != nil {
					return nil, err
				}
			}
		}
		if stream.Err() != nil {
			return nil, hosts.Explain(stream.Err())
		}
	}
	return built, nil
}

// FromBuiltIn returns the manifest of a tenant's own copy of a built-in template. Each host's
// build differs, so a template on top of one has to bring it along to be the same everywhere.
func (s *Service) FromBuiltIn(ctx context.Context, tenant, name string, note func(string) error) (m manifest.Manifest, err error) {
	_, source := s.builtIn(name)
	if source == nil {
		if _, err := s.BuildBuiltIn(ctx, name, note); err != nil {
			return m, err
		}
		for _, heartbeat := range s.Fleet.Live() {
			source = heartbeat
		}
	}
	hostID := source.GetHost().GetId()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := s.Fleet.Client(hostID, source.GetAddress()).BuiltIn.ExportBuiltIn(ctx, &hostv1.ExportBuiltInRequest{Name: name})
	if err != nil {
		return m, hosts.Explain(err)
	}
	defer stream.Close()
	defer cancel() // Close would wait for the rest of the stream.
	if !stream.Receive() {
		return m, hosts.Explain(errors.Join(stream.Err(), io.ErrUnexpectedEOF))
	}
	origin := stream.Msg().GetBuiltIn()
	// The digest is only the host's word, so its copy must not pass for that of another.
	key := origin.GetDigest() + " of " + hostID
	row, cached, err := s.CachedStep(ctx, tenant, key)
	if err == nil && !cached {
		if err = note("Storing a copy of template " + name + " for this tenant, once"); err == nil {
			row, err = s.PutStep(ctx, tenant, key, rpc.Bytes(stream, (*hostv1.Piece).GetData))
		}
		if stream.Err() != nil {
			err = hosts.Explain(stream.Err())
		}
	}
	return manifest.Manifest{
		Tenant: tenant, Architecture: origin.GetArchitecture(), Origin: origin.GetDigest(), Env: origin.GetEnv(), Layers: []manifest.Layer{Described(row)},
	}, err
}
