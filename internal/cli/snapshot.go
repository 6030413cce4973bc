package cli

import (
	"context"
	"strings"
	"time"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

type snapshot = glovebox.Snapshot

var snapshotView = view[*snapshot]{
	columns: []column[*snapshot]{
		{"ID", (*snapshot).GetId},
		{"Sandbox", (*snapshot).GetSandboxId},
		{"Isolation", (*snapshot).GetIsolation},
		{"Holds", func(s *snapshot) string { return strings.Join(s.GetPreserves(), ",") }},
		{"Size", func(s *snapshot) string { return formatBytes(s.GetSize()) }},
		{"Created", func(s *snapshot) string { return formatTime(s.GetCreatedAt()) }},
		{"Expires", func(s *snapshot) string { return formatTime(s.GetExpiresAt()) }},
		{"Name", (*snapshot).GetName},
	},
	details: []column[*snapshot]{
		{"Labels", func(s *snapshot) string { return strings.Join(s.GetLabels(), ",") }},
		{"Task", (*snapshot).GetTaskId},
		{"Trust", (*snapshot).GetTrust},
		{"Template", (*snapshot).GetTemplate},
		{"Template digest", (*snapshot).GetTemplateDigest},
		{"Memory", func(s *snapshot) string { return formatMiB(s.GetMemoryMib()) }},
		{"Format", (*snapshot).GetFormat},
	},
}

var snapshotIDs = fromAPI(func(ctx context.Context, client *glovebox.Client) []string {
	return choices(client.ListSnapshots(ctx, ""), func(s *snapshot) (string, string) { return s.GetId(), "of " + s.GetSandboxId() })
})

func snapshotCommand() *cobra.Command {
	id := []operand{{name: "ID", complete: snapshotIDs}}
	get := leaf("get", "Show a snapshot", id, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		found, err := client.GetSnapshot(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return snapshotView.printOne(cmd, found)
	})
	remove := leaf("delete", "Erase a snapshot", id, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		if err := client.DeleteSnapshot(cmd.Context(), args[0]); err != nil {
			return err
		}
		return printBrief(cmd, &gloveboxv1.DeleteSnapshotResponse{}, args[0])
	})
	var of string
	var most uint
	list := leaf("list", "List snapshots, newest first", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		return snapshotView.printList(cmd, limit(client.ListSnapshots(cmd.Context(), of), most))
	})
	sandboxFilterFlag(list, &of)
	limitFlag(list, &most)
	return group("snapshot", "Keep a sandbox's state, for `sandbox create --snapshot`", snapshotCreateCommand(), list, get, remove)
}

func snapshotCreateCommand() *cobra.Command {
	var name string
	var ttl duration
	cmd := leaf("create", "Store a running sandbox's state and print the snapshot's id", []operand{{name: "SANDBOX", complete: sandboxIDs}}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		made, err := client.Sandbox(args[0]).Snapshot(cmd.Context(), glovebox.SnapshotOptions{Name: name, TTL: time.Duration(ttl)})
		if err != nil {
			return err
		}
		return printBrief(cmd, made, made.GetId())
	})
	cmd.Example = `  glovebox sandbox create --snapshot "$(glovebox snapshot create "$id")"`
	cmd.Flags().StringVar(&name, "name", "", "a `NOTE` that lists show")
	cmd.Flags().Var(&ttl, "ttl", "how long it is kept (default: as long as the operator allows)")
	return cmd
}

// turnCommand is `sandbox pause` or `sandbox resume`.
func turnCommand(name, short string, do func(*glovebox.Sandbox, context.Context) (*sandboxInfo, error)) *cobra.Command {
	return leaf(name, short, []operand{sandboxID}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		info, err := do(client.Sandbox(args[0]), cmd.Context())
		if err != nil {
			return err
		}
		return printBrief(cmd, info, info.GetId())
	})
}

func forkCommand() *cobra.Command {
	var options glovebox.ForkOptions
	var ttl duration
	cmd := leaf("fork", "Copy a running sandbox, and print each copy's id", []operand{sandboxID}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		if options.Count == 0 {
			return usagef("--count must be at least 1")
		} else if options.TaskID == "" && cmd.Flags().Changed("task") {
			return usagef(`--task cannot be ""; leave it out for the sandbox's own`)
		}
		return interruptible(cmd.Context(), func(ctx context.Context) error {
			gate := notices{cmd: cmd, client: client}
			options.TTL, options.OnWaiting = time.Duration(ttl), func(approvalID string) { gate.waiting(ctx, approvalID) }
			forks, err := client.Sandbox(args[0]).Fork(ctx, options)
			if gate.conclude(err); err != nil {
				return err
			}
			var made gloveboxv1.ForkSandboxResponse
			var lines []string
			for _, fork := range forks {
				made.Items, lines = append(made.Items, fork.Created), append(lines, fork.ID)
			}
			if wantsJSON(cmd) {
				return printBrief(cmd, &made, "")
			}
			_, err = cmd.OutOrStdout().Write([]byte(strings.Join(lines, "\n") + "\n"))
			return err
		})
	})
	cmd.Example = `  for copy in $(glovebox sandbox fork "$id" --count 10); do glovebox sandbox exec "$copy" -- ./try; done`
	cmd.Flags().Uint32Var(&options.Count, "count", 1, "make `N` copies, at most 64")
	cmd.Flags().StringVar(&options.TaskID, "task", "", "the `ID` of the task that they join (default: the sandbox's own)")
	cmd.Flags().Var(&ttl, "ttl", "how long they live (default 5m)")
	completeFlag(cmd, "task", taskIDs)
	return cmd
}
