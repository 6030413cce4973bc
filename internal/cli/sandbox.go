package cli

import (
	"context"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

type sandboxInfo = glovebox.SandboxInfo

var sandboxID = operand{name: "ID", complete: sandboxIDs}

var sandboxView = view[*sandboxInfo]{
	columns: []column[*sandboxInfo]{
		{"ID", (*sandboxInfo).GetId},
		{"State", func(s *sandboxInfo) string { return formatState(s.GetState(), s.GetEnding()) }},
		{"Isolation", formatIsolation[*sandboxInfo]},
		{"Template", (*sandboxInfo).GetTemplate},
		{"CPUs", func(s *sandboxInfo) string { return formatNumber(s.GetCpus()) }},
		{"Memory", func(s *sandboxInfo) string { return formatMiB(s.GetMemoryMib()) }},
		{"Created", func(s *sandboxInfo) string { return formatTime(s.GetCreatedAt()) }},
		{"Ends", func(s *sandboxInfo) string {
			if s.GetEndedAt() != nil {
				return formatTime(s.GetEndedAt())
			}
			return formatTime(s.GetExpiresAt())
		}},
	},
	details: []column[*sandboxInfo]{
		{"Disk", func(s *sandboxInfo) string {
			if s.GetDiskMib() == 0 {
				return "none"
			}
			return formatMiB(s.GetDiskMib())
		}},
		{"Max processes", func(s *sandboxInfo) string { return formatNumber(s.GetMaxProcesses()) }},
		{"Trust", (*sandboxInfo).GetTrust},
		{"Task", (*sandboxInfo).GetTaskId},
		{"Snapshot", (*sandboxInfo).GetSnapshotId},
		{"Idle pause", func(s *sandboxInfo) string {
			if s.GetIdlePause() == nil {
				return ""
			}
			return s.GetIdlePause().AsDuration().String()
		}},
		{"Volumes", func(s *sandboxInfo) string { return formatVolumes(s.GetVolumes()) }},
		{"On expiry", (*sandboxInfo).GetOnExpiry},
		{"Working folder", (*sandboxInfo).GetCwd},
		{"Metadata", func(s *sandboxInfo) string { return formatMetadata(s.GetMetadata()) }},
		{"Approval", (*sandboxInfo).GetApprovalId},
		{"Message", (*sandboxInfo).GetMessage},
		{"Host", (*sandboxInfo).GetHostId},
		{"Template digest", (*sandboxInfo).GetTemplateDigest},
	},
}

func sandboxCommand() *cobra.Command {
	get := leaf("get", "Show a sandbox", []operand{sandboxID}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		info, err := client.Sandbox(args[0]).Info(cmd.Context())
		if err != nil {
			return err
		}
		return sandboxView.printOne(cmd, info)
	})
	kill := leaf("kill", "End a sandbox and its runs", []operand{sandboxID}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		info, err := client.Sandbox(args[0]).Kill(cmd.Context())
		if err != nil {
			return err
		} else if info.GetState() == "ended" && info.GetMessage() != "" {
			warn(cmd, "%s", info.GetMessage())
		}
		return printBrief(cmd, info, info.GetId())
	})
	return group("sandbox", "Work with sandboxes that outlive one command",
		sandboxCreateCommand(), sandboxListCommand(), get, kill, extendCommand(), execCommand(),
		turnCommand("pause", "Stop a sandbox and its clocks", (*glovebox.Sandbox).Pause),
		turnCommand("resume", "Let a paused sandbox go on", (*glovebox.Sandbox).Resume), forkCommand(),
		cpCommand(), lsCommand(), statCommand(), mvCommand(), rmCommand(), mkdirCommand(), watchCommand(),
		cellCommand(), portCommand(), portsCommand(), metricsCommand())
}

func sandboxCreateCommand() *cobra.Command {
	var flags sandboxFlags
	var ttl, idlePause duration
	var metadata []string
	cmd := leaf("create", "Make a sandbox and print its id", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		// An unset shell variable must not give an empty sandbox.
		if flags.options.SnapshotID == "" && cmd.Flags().Changed("snapshot") {
			return usagef(`--snapshot cannot be ""; leave it out for a new sandbox`)
		}
		plan, err := flags.plan(cmd)
		if err != nil {
			return err
		}
		if plan.options.Metadata, err = parseMetadata(metadata); err != nil {
			return err
		}
		if err := plan.makeTask(cmd.Context(), client); err != nil {
			return err
		}
		plan.options.TTL, plan.options.IdlePause = time.Duration(ttl), time.Duration(idlePause)
		return interruptible(cmd.Context(), func(ctx context.Context) error {
			sandbox, err := plan.create(ctx, cmd, client)
			if err != nil {
				return err
			}
			return printBrief(cmd, sandbox.Created, sandbox.ID)
		})
	})
	cmd.Example = `  id=$(glovebox sandbox create --isolation process --ttl 30m)`
	flags.register(cmd)
	cmd.Flags().Var(&ttl, "ttl", "how long the sandbox lives (default 5m)")
	cmd.Flags().Var(&idlePause, "idle-pause", "pause after so long without a command or a call, and wake on the next (default never)")
	cmd.Flags().StringVar(&flags.options.SnapshotID, "snapshot", "", "the `ID` of a snapshot to start from")
	cmd.Flags().StringVar(&flags.options.Cwd, "cwd", "", "the working `FOLDER` of its commands (default the template's, or /workspace)")
	cmd.Flags().StringArrayVar(&metadata, "metadata", nil, "a note of your own, as `NAME=VALUE`, which lists can filter by (repeatable)")
	choiceFlag(cmd, &flags.options.OnExpiry, "on-expiry", "what happens when --ttl is over: end or pause (default end)", []string{"end", "pause"})
	completeFlag(cmd, "snapshot", snapshotIDs)
	return cmd
}

func sandboxListCommand() *cobra.Command {
	var filter glovebox.SandboxFilter
	var most uint
	var metadata []string
	cmd := leaf("list", "List sandboxes, newest first", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) (err error) {
		if filter.Metadata, err = parseMetadata(metadata); err != nil {
			return err
		}
		return sandboxView.printList(cmd, limit(client.ListSandboxes(cmd.Context(), filter), most))
	})
	choiceFlag(cmd, &filter.State, "state", "which to list: live, ended or all (default live)", []string{"live", "ended", "all"})
	cmd.Flags().StringArrayVar(&metadata, "metadata", nil, "only those that have this `NAME=VALUE` (repeatable)")
	taskFilterFlag(cmd, &filter.TaskID)
	limitFlag(cmd, &most)
	return cmd
}

func extendCommand() *cobra.Command {
	ttl := duration(5 * time.Minute)
	var exact bool
	cmd := leaf("extend", "Make a sandbox live longer, and print when it ends", []operand{sandboxID}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		extend := client.Sandbox(args[0]).Extend
		if exact {
			extend = client.Sandbox(args[0]).SetTTL
		}
		info, err := extend(cmd.Context(), time.Duration(ttl))
		if err != nil {
			return err
		}
		return printBrief(cmd, info, formatTime(info.GetExpiresAt()))
	})
	cmd.Flags().Var(&ttl, "ttl", "live at least this long from now")
	cmd.Flags().BoolVar(&exact, "exact", false, "live just that long, even if that is less than it had left")
	return cmd
}

func sandboxFilterFlag(cmd *cobra.Command, id *string) {
	cmd.Flags().StringVar(id, "sandbox", "", "only those of the sandbox with this `ID`")
	completeFlag(cmd, "sandbox", sandboxIDs)
}

func parseMetadata(entries []string) (map[string]string, error) {
	metadata := map[string]string{}
	for _, entry := range entries {
		name, value, found := strings.Cut(entry, "=")
		if !found || name == "" || !utf8.ValidString(entry) {
			return nil, usagef("--metadata %q must be NAME=VALUE, in UTF-8", entry)
		}
		metadata[name] = value
	}
	return metadata, nil
}

func formatMetadata(metadata map[string]string) string {
	var entries []string
	for name, value := range metadata {
		entries = append(entries, name+"="+value)
	}
	slices.Sort(entries)
	return strings.Join(entries, ", ")
}
