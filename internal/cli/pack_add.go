package cli

import (
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/internal/pack"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

func packAddCommand() *cobra.Command {
	var changes *termChanges
	var approve bool
	cmd := &cobra.Command{
		Use:   "add DIR...",
		Short: "Store packs, which nobody can call until they are approved",
		Long: `Store packs, which nobody can call until they are approved. DIR is a pack's
folder, or a folder of those. An approved version stays in use until the new one is approved.`,
		ValidArgsFunction: localFiles,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 || slices.Contains(args, "") {
				return usagef("DIR is missing")
			}
			for _, term := range termFlags {
				if cmd.Flags().Changed(term.flag) && !approve {
					return usagef("--%s is a term of an approval, so it needs --approve", term.flag)
				}
			}
			return changes.check()
		},
	}
	cmd.RunE = toolsAction(func(cmd *cobra.Command, tools *glovebox.Tools, dirs []string) error {
		packs, err := loadPacks(dirs, func(*pack.Pack) error { return nil })
		if err != nil {
			return err
		}
		var added []*packInfo
		for i, p := range packs {
			stored, err := tools.AddPack(cmd.Context(), p.Files)
			if err != nil {
				if i > 0 {
					warn(cmd, "added %s before this, and approved none", count(i, "pack"))
				}
				return fmt.Errorf("%s was not added: %w", p.Name, err)
			}
			added = append(added, stored)
		}
		if approve {
			return changes.approve(tools, added)
		}
		for _, p := range added {
			if p.GetState() != "approved" {
				warn(cmd, "to put it into use: glovebox pack approve %s", p.GetName())
			}
		}
		return packView.printItems(cmd, added)
	}).run
	cmd.Flags().BoolVar(&approve, "approve", false, "also approve exactly these versions")
	changes = addTermFlags(cmd)
	return cmd
}
