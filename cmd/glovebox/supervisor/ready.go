package supervisor

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"time"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/schedulerv1"
	"github.com/glovebox-dev/glovebox/internal/gen/schedulerv1/schedulerv1connect"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
)

// awaitHost returns once a sandbox can run: the API accepts the operator's key
// and lists this host, and the scheduler would place a sandbox on it. The host
// agent has by then tried its runtime. A run through the API would prove no
// more, and a tenant's floor or quota could refuse it.
func (s *supervisor) awaitHost(ctx context.Context, public *publicPort) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	for {
		host, err := s.listedHost(ctx, public)
		if err == nil {
			err = s.tryPlacement(ctx, host)
		}
		if err == nil {
			return nil
		}
		select {
		case <-ctx.Done():
			return fmt.Errorf("no sandbox can run: %w", err)
		case <-time.After(20 * time.Millisecond):
		}
	}
}

func (s *supervisor) listedHost(ctx context.Context, public *publicPort) (*gloveboxv1.Host, error) {
	// We hold the socket that this dials, so there is no identity left to verify.
	transport := &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, DisableKeepAlives: true}
	client := gloveboxv1connect.NewFleetServiceClient(&http.Client{Transport: transport}, public.localURL)
	ctx, call := connect.NewClientContext(ctx)
	call.RequestHeader().Set("Authorization", "Bearer "+s.operatorKey())
	hosts, err := client.ListHosts(ctx, &gloveboxv1.ListHostsRequest{})
	if err != nil {
		return nil, err
	}
	i := slices.IndexFunc(hosts.Items, func(host *gloveboxv1.Host) bool {
		return host.Id == s.home.HostID && len(host.Isolations) > 0 && len(host.Templates) > 0
	})
	if i < 0 {
		return nil, errors.New("the host offers no runtime or no template; see `glovebox doctor`")
	}
	return hosts.Items[i], nil
}

// tryPlacement asks for a sandbox of no size, which is never started.
func (s *supervisor) tryPlacement(ctx context.Context, host *gloveboxv1.Host) error {
	if host.GetDedication().GetState() != fleet.Shared {
		return nil // The trial has no tenant, and would wait for as long as the host has one.
	}
	client := rpc.Client("unix:"+s.home.RunPath(schedulerSocket), nil)
	defer client.CloseIdleConnections()
	_, err := schedulerv1connect.NewSchedulerServiceClient(client, rpc.BaseURL).Place(ctx, &schedulerv1.PlaceRequest{
		SandboxId: "trial", Isolation: host.Isolations[0], Template: host.Templates[0].Name,
	})
	return err
}
