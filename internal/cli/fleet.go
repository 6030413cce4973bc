package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

type (
	host     = gloveboxv1.Host
	template = gloveboxv1.Template
)

var templateView = view[*template]{columns: []column[*template]{
	{"Name", (*template).GetName},
	{"Digest", (*template).GetDigest},
}}

var hostView = view[*host]{columns: []column[*host]{
	{"ID", (*host).GetId},
	{"Isolations", func(h *host) string { return strings.Join(h.GetIsolations(), ",") }},
	{"CPUs", func(h *host) string { return formatNumber(h.GetCpus()) }},
	{"Committed", func(h *host) string { return formatMiB(h.GetCommittedMib()) + " of " + formatMiB(h.GetCapacityMib()) }},
	{"Free", func(h *host) string { return formatMiB(h.GetFreeMib()) }},
	{"Sandboxes", func(h *host) string { return formatNumber(h.GetSandboxes()) }},
	{"Warm", func(h *host) string {
		var ready, target uint32
		for _, pool := range h.GetPools() {
			ready, target = ready+pool.GetReady(), target+pool.GetTarget()
		}
		return fmt.Sprintf("%d of %d", ready, target)
	}},
	{"Seen", func(h *host) string { return formatTime(h.GetSeenAt()) }},
}}

func templateCommand() *cobra.Command {
	list := leaf("list", "List the templates that some host has", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		templates, err := client.Fleet.ListTemplates(cmd.Context(), &gloveboxv1.ListTemplatesRequest{})
		if err != nil {
			return err
		}
		return templateView.printItems(cmd, templates.GetItems())
	})
	return group("template", "See the root file systems on offer", list)
}

func hostCommand() *cobra.Command {
	list := leaf("list", "List the live hosts", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		hosts, err := client.Fleet.ListHosts(cmd.Context(), &gloveboxv1.ListHostsRequest{})
		if err != nil {
			return err
		}
		return hostView.printItems(cmd, hosts.GetItems())
	})
	return group("host", "See the machines that run sandboxes", list)
}
