package serve

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/internal/gen/egressv1/egressv1connect"
	"github.com/glovebox-dev/glovebox/internal/gen/gatev1/gatev1connect"
	"github.com/glovebox-dev/glovebox/internal/identity"
	"github.com/glovebox-dev/glovebox/internal/rpc"
	"github.com/glovebox-dev/glovebox/internal/telemetry"
	"github.com/glovebox-dev/glovebox/services/egress"
	"github.com/glovebox-dev/glovebox/services/egress/authority"
)

var errNotUnix = errors.New("--listen must be a Unix socket, since the host agent passes it descriptors")

func egressCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "egress", Short: "Be the way out for this machine's sandboxes"}
	flags := cmd.Flags()
	var outbound OutboundSettings
	flags.AddFlagSet(outbound.Flags())
	listen := flags.String("listen", "", "`ADDR` for the host agent: unix:PATH or fd:N")
	apiAddress := flags.StringSlice("api", nil, "`LIST` of the API replicas' --peer-listen: unix:PATH or HOST:PORT")
	hostID := hostIDFlag(flags)
	data := flags.String("data", "/var/lib/glovebox-egress", "`DIR` for the authority that sandboxes trust; with --identity it is the cell's")
	runAs := runAsFlag(flags)

	addChecks(cmd, outbound.Check, func() error {
		if *listen != "" && !strings.HasPrefix(*listen, "unix:") && !strings.HasPrefix(*listen, "fd:") {
			return errNotUnix
		}
		return errors.Join(checkGivenHostID(flags, *hostID), checkDialable("--api", *apiAddress...))
	})
	return service(cmd, func(ctx context.Context, p process) (err error) {
		*hostID, err = p.hostID(cmd, *hostID)
		if err := errors.Join(err, needPeers("--api", *apiAddress, p.peerTLS)); err != nil {
			return err
		}
		api := rpc.AnyReplica(strings.Join(*apiAddress, ","), rpc.Toward(p.peerTLS, identity.API))
		telemetry.Need(ctx, "api", rpc.Answers(api))
		config := egress.Config{
			HostID:  *hostID,
			Permits: egressv1connect.NewPermitServiceClient(api, rpc.BaseURL, rpc.Options()),
			Gate:    gatev1connect.NewActServiceClient(api, rpc.BaseURL, rpc.Options()),
		}
		if config.Dialer, err = outbound.dialer(); err != nil {
			return err
		}
		trusted := filepath.Join(*data, "authority.pem")
		if p.identity != nil {
			trusted = p.file(EgressAuthorityFile)
			if _, err := os.Stat(trusted); err != nil {
				return fmt.Errorf("--identity: `glovebox join` left this file, and it is needed: %w", err)
			}
		}
		if config.Authority, err = authority.Open(trusted); err != nil {
			return err
		}
		if config.Listener, err = listenPeer(*listen, p.peerTLS); err != nil {
			return err
		}
		defer config.Listener.Close()
		if config.Listener.Addr().Network() != "unix" {
			return errNotUnix
		}
		if err := dropPrivileges(*runAs); err != nil {
			return err
		}
		config.Ready = p.ready(peerAddress(config.Listener))
		return p.renewing(ctx, api, "", func(ctx context.Context) error { return egress.Run(ctx, config) })
	})
}
