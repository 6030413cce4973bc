package cli

import (
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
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
		packs, err := loadPacks(dirs)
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

// loadPacks checks every pack in dirs, so that a fault in one keeps all from being added.
func loadPacks(dirs []string) (packs []*pack.Pack, _ error) {
	for _, dir := range dirs {
		folders := []string{dir}
		if _, err := os.Stat(filepath.Join(dir, pack.ManifestFile)); err != nil {
			if manifests, _ := fs.Glob(os.DirFS(dir), "[^.]*/"+pack.ManifestFile); manifests != nil {
				folders = nil
				for _, manifest := range manifests {
					folders = append(folders, filepath.Join(dir, path.Dir(manifest)))
				}
			}
		}
		for _, folder := range folders {
			p, err := loadPack(folder)
			if err != nil {
				return nil, fmt.Errorf("%s: %w", folder, err)
			}
			if slices.ContainsFunc(packs, func(other *pack.Pack) bool { return other.Name == p.Name }) {
				return nil, fmt.Errorf("%s is the second pack named %s", folder, p.Name)
			}
			packs = append(packs, p)
		}
	}
	return packs, nil
}

func loadPack(folder string) (*pack.Pack, error) {
	folder, err := filepath.Abs(folder)
	if err != nil {
		return nil, err
	}
	// The folder above may be its family's.
	files, err := pack.ReadFolder(os.DirFS(filepath.Dir(folder)), filepath.Base(folder))
	if err != nil {
		return nil, err
	}
	return pack.Load(files)
}
