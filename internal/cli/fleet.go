package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

type host = gloveboxv1.Host

var hostID = operand{name: "ID", complete: hostIDs}

var hostView = view[*host]{columns: []column[*host]{
	{"ID", (*host).GetId},
	{"Service", formatService},
	{"Isolations", formatIsolations},
	{"Tenancy", func(h *host) string { return h.GetDedication().GetTenancy() }},
	{"State", formatDedication},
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
}, details: []column[*host]{
	{"In that state since", func(h *host) string { return formatTime(h.GetDedication().GetSince()) }},
	{"Cordoned since", func(h *host) string { return formatTime(h.GetCordon().GetSince()) }},
	{"Comment", func(h *host) string { return h.GetCordon().GetComment() }},
	{"Drain", formatDrain},
	{"Deadline", func(h *host) string { return formatTime(h.GetCordon().GetDeadline()) }},
}, texts: []column[*host]{
	{"Residents", formatResidents},
	{"Fault", func(h *host) string { return h.GetDedication().GetFault() }},
	{"Runtimes", func(h *host) (lines string) {
		for _, runtime := range h.GetRuntimes() {
			if reason := runtime.GetUnavailable(); reason != "" {
				lines += runtime.GetIsolation() + " is not offered: " + reason + "\n"
			} else {
				lines += formatIsolation(runtime) + ": " + runtime.GetProgram() + "\n"
			}
		}
		return lines
	}},
}}

func formatIsolations(h *host) string {
	offered := slices.Clone(h.GetIsolations())
	for _, runtime := range h.GetRuntimes() {
		if i := slices.Index(offered, runtime.GetIsolation()); i >= 0 {
			offered[i] = formatIsolation(runtime)
		}
	}
	return strings.Join(offered, ",")
}

func formatDedication(h *host) string {
	d := h.GetDedication()
	if d.GetFault() != "" {
		return formatState(d.GetState(), "failing")
	}
	if d.GetState() == "draining" { // That word is kept for an operator's drain.
		return formatState("emptying", d.GetTenant())
	}
	return formatState(d.GetState(), d.GetTenant())
}

func hostCommand() *cobra.Command {
	list := leaf("list", "List the live hosts", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		hosts, err := client.Fleet.ListHosts(cmd.Context(), &gloveboxv1.ListHostsRequest{})
		if err != nil {
			return err
		}
		for _, h := range hosts.GetDown() {
			warn(cmd, "%s is %s", h.GetId(), formatService(h))
		}
		return hostView.printItems(cmd, hosts.GetItems())
	})
	get := leaf("get", "Show a host: whose it is, its runtimes, its sandboxes, and how far a drain is", []operand{hostID}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		h, err := client.Fleet.GetHost(cmd.Context(), &gloveboxv1.GetHostRequest{Host: args[0]})
		if err != nil {
			return err
		}
		return hostView.printOne(cmd, h)
	})
	return group("host", "See the machines that run sandboxes, add them, and take them out of service", list, get, cordonCommand(), drainCommand(), uncordonCommand(), hostTokenCommand(), hostRemoveCommand())
}
