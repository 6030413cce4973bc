package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/glovebox-dev/glovebox/internal/pack"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
)

type packInfo = glovebox.Pack

var packView = view[*packInfo]{
	columns: []column[*packInfo]{
		{"Name", (*packInfo).GetName},
		{"Version", (*packInfo).GetVersion},
		{"Family", (*packInfo).GetFamily},
		{"Risk", (*packInfo).GetRisk},
		{"State", (*packInfo).GetState},
		{"Terms", func(p *packInfo) string { return formatTerms(p.GetApproval().GetTerms()) }},
	},
	details: []column[*packInfo]{
		{"Kind", (*packInfo).GetKind},
		{"Trust", (*packInfo).GetTrust},
		{"Template", (*packInfo).GetTemplate},
		{"Secrets", func(p *packInfo) string { return strings.Join(p.GetSecrets(), ", ") }},
		{"Digest", (*packInfo).GetDigest},
		{"Newest", func(p *packInfo) string { return strings.TrimPrefix(p.GetNewestDigest(), p.GetDigest()) }},
		{"Approved", func(p *packInfo) string { return formatTime(p.GetApproval().GetTime()) }},
		{"Approved by", func(p *packInfo) string { return p.GetApproval().GetKeyId() }},
	},
	texts: []column[*packInfo]{
		{"Description", (*packInfo).GetDescription},
		{"Input", func(p *packInfo) string { return formatSchema(p.GetInputSchema()) }},
		{"Output", func(p *packInfo) string { return formatSchema(p.GetOutputSchema()) }},
		{"Files", func(p *packInfo) string {
			var lines strings.Builder
			for _, file := range p.GetFiles() {
				fmt.Fprintf(&lines, "%s (%s)\n", file.GetPath(), formatBytes(uint64(len(file.GetContent()))))
			}
			return lines.String()
		}},
	},
}

func formatSchema(schema *structpb.Struct) string {
	if schema == nil {
		return ""
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	_ = encoder.Encode(schema.AsMap()) // It was decoded from JSON.
	return text.String()
}

// toolsAction is the body of a command that calls the tool layer.
type toolsAction func(cmd *cobra.Command, tools *glovebox.Tools, args []string) error

// toolsLeaf is [leaf] for a command that calls the tool layer.
func toolsLeaf(name, short string, operands []operand, do toolsAction) *cobra.Command {
	cmd := leaf(name, short, operands, nil)
	cmd.RunE = do.run
	return cmd
}

func (do toolsAction) run(cmd *cobra.Command, args []string) error {
	tools, err := glovebox.NewTools(glovebox.Options{})
	if err != nil {
		return err
	}
	return do(cmd, tools, args)
}

// fromTools is [fromAPI] for the tool layer.
func fromTools(ask func(context.Context, *glovebox.Tools) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		tools, err := glovebox.NewTools(glovebox.Options{RetryFor: -1})
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return offer(cmd, prefix, func(ctx context.Context) []string { return ask(ctx, tools) })
	}
}

var packNames = fromTools(func(ctx context.Context, tools *glovebox.Tools) (names []string) {
	for _, all := range []bool{true, false} {
		if names == nil {
			names = choices(tools.ListPacks(ctx, glovebox.PackFilter{All: all}), func(p *packInfo) (string, string) { return p.GetName(), p.GetState() })
		}
	}
	return names
})

var packOperand = []operand{{name: "NAME", complete: packNames}}

func packCommand() *cobra.Command {
	var filter glovebox.PackFilter
	list := toolsLeaf("list", "List the packs that are approved for the key", nil, func(cmd *cobra.Command, tools *glovebox.Tools, _ []string) error {
		return packView.printList(cmd, tools.ListPacks(cmd.Context(), filter))
	})
	list.Flags().BoolVar(&filter.All, "all", false, "also those that are not approved for it")
	revoke := toolsLeaf("revoke", "Withdraw a pack's approval", packOperand, func(cmd *cobra.Command, tools *glovebox.Tools, args []string) error {
		revoked, err := tools.Packs.RevokePack(cmd.Context(), &toolsv1.RevokePackRequest{Name: args[0]})
		if err != nil {
			return err
		}
		return printBrief(cmd, revoked, revoked.GetName())
	})
	remove := toolsLeaf("delete", "Remove a pack that was added, with its approval", packOperand, func(cmd *cobra.Command, tools *glovebox.Tools, args []string) error {
		deleted, err := tools.Packs.DeletePack(cmd.Context(), &toolsv1.DeletePackRequest{Name: args[0]})
		if err != nil {
			return err
		}
		return printBrief(cmd, deleted, args[0])
	})
	return group("pack", "Manage and call the tools that agents are given",
		list, packShowCommand(), packCallCommand(), packNewCommand(), packImportCommand(), packCheckCommand(), packAddCommand(), packApproveCommand(), revoke, remove,
	)
}

func packShowCommand() *cobra.Command {
	var newest bool
	var path string
	cmd := toolsLeaf("show", "Show a pack and its schemas", packOperand, func(cmd *cobra.Command, tools *glovebox.Tools, args []string) error {
		if err := refuseEmpty(cmd, "file"); err != nil {
			return err
		}
		found, err := tools.Packs.GetPack(cmd.Context(), &toolsv1.GetPackRequest{Name: args[0], Newest: newest})
		if err != nil {
			return err
		}
		if path == "" {
			return packView.printOne(cmd, found)
		}
		for _, file := range found.GetFiles() {
			if file.GetPath() != path {
				continue
			} else if wantsJSON(cmd) {
				return printJSON(cmd, reply{file})
			}
			return printText(cmd.OutOrStdout(), string(file.GetContent()))
		}
		return fmt.Errorf("%s has no file %q that this key may read; admins, approvers and auditors see a pack's files", found.GetName(), path)
	})
	cmd.Flags().BoolVar(&newest, "newest", false, "the version that an approval would pin, in place of the approved one")
	cmd.Flags().StringVar(&path, "file", "", "print the pack's file at `PATH`, such as "+pack.ManifestFile)
	return cmd
}
