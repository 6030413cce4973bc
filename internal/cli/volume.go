package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

type volume = glovebox.Volume

var volumeView = view[*volume]{
	columns: []column[*volume]{
		{"Name", (*volume).GetName},
		{"Size", func(v *volume) string { return formatMiB(v.GetSizeMib()) }},
		{"Used", func(v *volume) string { return formatBytes(v.GetUsedBytes()) }},
		{"Writer", (*volume).GetSandboxId},
		{"Labels", func(v *volume) string { return strings.Join(v.GetLabels(), ",") }},
		{"Saved", func(v *volume) string { return formatTime(v.GetSavedAt()) }},
		{"Message", (*volume).GetMessage},
	},
	details: []column[*volume]{
		{"Created", func(v *volume) string { return formatTime(v.GetCreatedAt()) }},
	},
}

var volumeNames = fromAPI(func(ctx context.Context, client *glovebox.Client) []string {
	return choices(client.ListVolumes(ctx), func(v *volume) (string, string) { return v.GetName(), formatMiB(v.GetSizeMib()) })
})

func volumeCommand() *cobra.Command {
	name := []operand{{name: "NAME", complete: volumeNames}}
	get := leaf("get", "Show a volume", name, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		found, err := client.GetVolume(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return volumeView.printOne(cmd, found)
	})
	save := leaf("save", "Store what a volume's writer has there now", name, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		saved, err := client.SaveVolume(cmd.Context(), args[0])
		if err != nil {
			return err
		}
		return printBrief(cmd, saved, saved.GetName())
	})
	remove := leaf("delete", "Erase a volume", name, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		if err := client.DeleteVolume(cmd.Context(), args[0]); err != nil {
			return err
		}
		return printBrief(cmd, &gloveboxv1.DeleteVolumeResponse{}, args[0])
	})
	var most uint
	list := leaf("list", "List volumes by name", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		return volumeView.printList(cmd, limit(client.ListVolumes(cmd.Context()), most))
	})
	limitFlag(list, &most)
	return group("volume", "Keep files from one sandbox to the next, with --volume", volumeCreateCommand(), list, get, save, remove)
}

func volumeCreateCommand() *cobra.Command {
	var mib size
	cmd := leaf("create", "Make an empty volume", []operand{{name: "NAME"}}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		if mib == 0 && cmd.Flags().Changed("size") {
			return usagef("--size cannot be 0; leave it out for the default")
		}
		made, err := client.CreateVolume(cmd.Context(), args[0], uint32(mib))
		if err != nil {
			return err
		}
		return printBrief(cmd, made, made.GetName())
	})
	cmd.Example = `  glovebox volume create cache --size 2GiB
  glovebox run --volume cache -- sh -c 'date >>/volumes/cache/log'`
	cmd.Flags().Var(&mib, "size", "how much it holds (default 1GiB)")
	return cmd
}

// parseVolumes reads NAME and NAME:ro.
func parseVolumes(entries []string) (mounts []*glovebox.VolumeMount, err error) {
	for _, entry := range entries {
		name, readOnly := strings.CutSuffix(entry, ":ro")
		if name == "" || strings.ContainsAny(name, ":/") {
			return nil, usagef("--volume %q must be a volume's NAME or NAME:ro, which the sandbox finds at /volumes/NAME", entry)
		}
		mounts = append(mounts, &glovebox.VolumeMount{Name: name, ReadOnly: readOnly})
	}
	return mounts, nil
}

func formatVolumes(mounts []*glovebox.VolumeMount) string {
	names := make([]string, len(mounts))
	for i, mount := range mounts {
		if names[i] = mount.GetName(); mount.GetReadOnly() {
			names[i] += ":ro"
		}
	}
	return strings.Join(names, ", ")
}
