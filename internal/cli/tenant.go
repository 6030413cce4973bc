package cli

import (
	"cmp"
	"strconv"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/durationpb"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

type tenant = gloveboxv1.Tenant

var tenantName = operand{name: "NAME", complete: tenantNames}

var tenantView = view[*tenant]{
	columns: []column[*tenant]{
		{"Name", (*tenant).GetName},
		{"Min isolation", func(t *tenant) string { return t.GetSettings().GetMinIsolation() }},
		{"Default isolation", func(t *tenant) string { return t.GetSettings().GetDefaultIsolation() }},
		{"Live sandboxes", func(t *tenant) string { return formatNumber(t.GetLiveSandboxes()) }},
		{"Max sandboxes", func(t *tenant) string { return formatNumber(t.GetSettings().GetMaxSandboxes()) }},
		{"Two-person", func(t *tenant) string { return strconv.FormatBool(t.GetSettings().GetTwoPerson()) }},
		{"Budget", func(t *tenant) string { return formatState(t.GetSettings().GetBudget(), t.GetBudgetState()) }},
		{"Created", func(t *tenant) string { return formatTime(t.GetCreatedAt()) }},
		{"Stopped", func(t *tenant) string { return formatTime(t.GetStoppedAt()) }},
	},
	details: []column[*tenant]{
		{"Max CPUs", func(t *tenant) string { return formatNumber(t.GetSettings().GetMaxCpus()) }},
		{"Max memory", func(t *tenant) string { return formatMiB(t.GetSettings().GetMaxMemoryMib()) }},
		{"Max disk", func(t *tenant) string { return formatMiB(t.GetSettings().GetMaxDiskMib()) }},
		{"Max processes", func(t *tenant) string { return formatNumber(t.GetSettings().GetMaxProcesses()) }},
		{"Max time to live", func(t *tenant) string { return t.GetSettings().GetMaxTtl().AsDuration().String() }},
		{"Requests per second", func(t *tenant) string { return formatNumber(t.GetSettings().GetRequestsPerSecond()) }},
		{"Key writes per hour", func(t *tenant) string { return formatNumber(t.GetSettings().GetKeyWritesPerHour()) }},
	},
	texts: []column[*tenant]{
		{"Ceiling", func(t *tenant) string { return cmp.Or(t.GetSettings().GetCeiling(), "empty, so no egress") }},
		{"Rego", func(t *tenant) string { return t.GetSettings().GetRego() }},
		{"Redact patterns", func(t *tenant) string { return t.GetSettings().GetRedactPatterns() }},
	},
}

func tenantCommand() *cobra.Command {
	get := leaf("get", "Show a tenant", []operand{tenantName}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		found, err := client.Tenants.GetTenant(cmd.Context(), &gloveboxv1.GetTenantRequest{Name: args[0]})
		if err != nil {
			return err
		}
		return tenantView.printOne(cmd, found)
	})
	list := leaf("list", "List tenants", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		return tenantView.printList(cmd, client.ListTenants(cmd.Context()))
	})
	remove := leaf("delete", "Revoke a tenant's keys, kill its sandboxes, and erase all but its log and usage", []operand{tenantName}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		deleted, err := client.Tenants.DeleteTenant(cmd.Context(), &gloveboxv1.DeleteTenantRequest{Name: args[0]})
		if err != nil {
			return err
		}
		return printBrief(cmd, deleted, args[0])
	})
	stop := leaf("stop", "Kill a tenant's sandboxes, void its grants and refuse it new work", []operand{tenantName}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		stopped, err := client.Tenants.StopTenant(cmd.Context(), &gloveboxv1.StopTenantRequest{Name: args[0]})
		if err != nil {
			return err
		}
		return printBrief(cmd, stopped, stopped.GetName())
	})
	resume := leaf("resume", "Let a stopped tenant work again", []operand{tenantName}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		resumed, err := client.Tenants.ResumeTenant(cmd.Context(), &gloveboxv1.ResumeTenantRequest{Name: args[0]})
		if err != nil {
			return err
		}
		return printBrief(cmd, resumed, resumed.GetName())
	})
	return group("tenant", "Manage tenants, their floors, quotas and ceilings", tenantCreateCommand(), tenantUpdateCommand(), get, list, remove, stop, resume)
}

func tenantCreateCommand() *cobra.Command {
	var settings func() (*gloveboxv1.TenantSettings, error)
	cmd := leaf("create", "Make a tenant", []operand{{name: "NAME"}}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		chosen, err := settings()
		if err != nil {
			return err
		}
		made, err := client.CreateTenant(cmd.Context(), &gloveboxv1.CreateTenantRequest{Name: args[0], Settings: chosen})
		if err != nil {
			return err
		}
		return tenantView.printOne(cmd, made)
	})
	settings = tenantFlags(cmd)
	return cmd
}

func tenantUpdateCommand() *cobra.Command {
	var settings func() (*gloveboxv1.TenantSettings, error)
	cmd := leaf("update", "Change the settings that are given", []operand{tenantName}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		changes, err := settings()
		if err != nil {
			return err
		}
		if proto.Size(changes) == 0 {
			return usagef("name a setting to change, such as --max-sandboxes 10")
		}
		updated, err := client.Tenants.UpdateTenant(cmd.Context(), &gloveboxv1.UpdateTenantRequest{Name: args[0], Settings: changes})
		if err != nil {
			return err
		}
		return tenantView.printOne(cmd, updated)
	})
	settings = tenantFlags(cmd)
	return cmd
}

// tenantFlags adds a flag for each setting, and returns a function that collects those that were given.
func tenantFlags(cmd *cobra.Command) func() (*gloveboxv1.TenantSettings, error) {
	var memory, disk size
	var ttl duration
	var floor, usual, budget string
	flags := cmd.Flags()
	sandboxes := flags.Uint32("max-sandboxes", 0, "at most `N` live sandboxes (at first 100)")
	cpus := flags.Float64("max-cpus", 0, "the most CPUs for one sandbox (at first 8)")
	processes := flags.Uint32("max-processes", 0, "at most `N` processes in one sandbox (at first 4096)")
	rate := flags.Uint32("requests-per-second", 0, "at most `N` calls a second at each API replica (at first 1000)")
	writes := flags.Uint32("key-writes-per-hour", 0, "at most `N` risky writes an hour by the tasks of one key (at first 1000)")
	twoPerson := flags.Bool("two-person", false, "nobody approves what a key of their own asks for (at first true); turn it off with --two-person=false")
	flags.Var(&memory, "max-memory", "the most memory for one sandbox (at first 16GiB)")
	flags.Var(&disk, "max-disk", "the largest scratch disk (at first 64GiB)")
	flags.Var(&ttl, "max-ttl", "the longest time to live or timeout (at first 24h)")
	choiceFlag(cmd, &floor, "min-isolation", "the least isolation that its sandboxes get (at first gvisor)", isolations)
	choiceFlag(cmd, &usual, "default-isolation", "the isolation of a request that names none; empty means that of trust code", append([]string{""}, isolations...))
	budgetFlag(cmd, &budget, "the most that it may spend in a month, such as 250, or none (at first none)")
	flags.String("ceiling", "", "a `FILE` with the most that its policies may allow (at first nothing)")
	flags.String("rego", "", "a Rego `FILE` that may deny more; an empty one removes it")
	flags.String("redact-patterns", "", "a `FILE` with a 'NAME: RE2' on each line, which --redact removes too")
	return func() (*gloveboxv1.TenantSettings, error) {
		ceiling, ceilingErr := textFromFlag(cmd, "ceiling")
		rego, regoErr := textFromFlag(cmd, "rego")
		patterns, patternsErr := textFromFlag(cmd, "redact-patterns")
		return &gloveboxv1.TenantSettings{
			MinIsolation:      ifGiven(cmd, "min-isolation", &floor),
			DefaultIsolation:  ifGiven(cmd, "default-isolation", &usual),
			MaxSandboxes:      ifGiven(cmd, "max-sandboxes", sandboxes),
			MaxCpus:           ifGiven(cmd, "max-cpus", cpus),
			MaxProcesses:      ifGiven(cmd, "max-processes", processes),
			RequestsPerSecond: ifGiven(cmd, "requests-per-second", rate),
			MaxMemoryMib:      ifGiven(cmd, "max-memory", (*uint32)(&memory)),
			MaxDiskMib:        ifGiven(cmd, "max-disk", (*uint32)(&disk)),
			MaxTtl:            ifGiven(cmd, "max-ttl", durationpb.New(time.Duration(ttl))),
			TwoPerson:         ifGiven(cmd, "two-person", twoPerson),
			KeyWritesPerHour:  ifGiven(cmd, "key-writes-per-hour", writes),
			Budget:            ifGiven(cmd, "budget", &budget),
			Ceiling:           ceiling,
			Rego:              rego,
			RedactPatterns:    patterns,
		}, cmp.Or(ceilingErr, regoErr, patternsErr)
	}
}

func ifGiven[T any](cmd *cobra.Command, flag string, value *T) *T {
	if !cmd.Flags().Changed(flag) {
		return nil
	}
	return value
}
