package serve

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/broker"
)

func natsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "nats", Short: "Be a member of the cell's NATS cluster, with JetStream"}
	flags := cmd.Flags()
	var member broker.Member
	flags.StringVar(&member.Name, "name", "", "this member's `NAME`: unique, and kept by a machine that replaces this one (default without --routes: the machine's)")
	flags.StringVar(&member.Listen, "listen", ":4222", "`ADDR` for the services and the hosts: HOST:PORT")
	flags.StringVar(&member.ClusterListen, "cluster-listen", ":6222", "`ADDR` for the other members: HOST:PORT")
	flags.StringSliceVar(&member.Routes, "routes", nil, "`LIST` of every member's --cluster-listen (default: none, so this one is alone)")
	flags.StringVar(&member.Dir, "data", "/var/lib/glovebox-nats", "`DIR` for the stream of events")
	runAs := runAsFlag(flags)

	addChecks(cmd, func() error {
		if folder, _ := flags.GetString("identity"); folder == "" {
			return errors.New("pass --identity with the folder nats of `glovebox cluster init`")
		}
		if member.Name == "" && len(member.Routes) > 0 {
			return errors.New("--routes needs --name, such as nats-1; the stream's copies belong to names, which must outlast machines")
		}
		if member.Name = cmp.Or(member.Name, machineName()); member.Name == "" || strings.ContainsAny(member.Name, " \t.*>") {
			return fmt.Errorf("--name %q: use letters, digits and hyphens", member.Name)
		}
		return member.Check()
	})
	return service(cmd, func(ctx context.Context, p process) error {
		if *runAs != 0 {
			if err := errors.Join(os.MkdirAll(member.Dir, 0o700), os.Chown(member.Dir, int(*runAs), int(*runAs))); err != nil {
				return fmt.Errorf("--data: %w", err)
			}
		}
		if err := dropPrivileges(*runAs); err != nil {
			return err
		}
		member.TLS = p.peerTLS
		return member.Run(ctx, func(address string) { p.ready(address)() })
	})
}
