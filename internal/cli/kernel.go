package cli

import (
	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

type kernel = glovebox.Kernel

var kernelView = view[*kernel]{columns: []column[*kernel]{
	{"ID", (*kernel).GetId},
	{"Language", (*kernel).GetLanguage},
	{"Folder", (*kernel).GetCwd},
}}

func kernelCommand() *cobra.Command {
	sandbox := operand{name: "SANDBOX", complete: sandboxIDs}
	one := []operand{sandbox, {name: "ID", complete: oneOf(languages...)}}

	var options glovebox.KernelOptions
	create := leaf("create", "Start a kernel with a state of its own, and print its id", []operand{sandbox}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		made, err := client.Sandbox(args[0]).CreateKernel(cmd.Context(), options)
		if err != nil {
			return err
		}
		return printBrief(cmd, made, made.GetId())
	})
	create.Example = `  glovebox sandbox cell "$id" --kernel "$(glovebox kernel create "$id")" '6 * 7'`
	languageFlag(create, &options.Language)
	create.Flags().StringVar(&options.Cwd, "cwd", "", "the `FOLDER` that it starts in (default: that of a command)")

	list := leaf("list", "List a sandbox's kernels, oldest first", []operand{sandbox}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		kernels, err := client.Sandbox(args[0]).ListKernels(cmd.Context())
		if err != nil {
			return err
		}
		return kernelView.printItems(cmd, kernels)
	})
	restart := leaf("restart", "End a kernel's cells and empty its state", one, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		fresh, err := client.Sandbox(args[0]).RestartKernel(cmd.Context(), args[1])
		if err != nil {
			return err
		}
		return printBrief(cmd, fresh, fresh.GetId())
	})
	remove := leaf("delete", "End a kernel", one, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		if err := client.Sandbox(args[0]).DeleteKernel(cmd.Context(), args[1]); err != nil {
			return err
		}
		return printBrief(cmd, &gloveboxv1.DeleteKernelResponse{}, args[1])
	})
	return group("kernel", "Manage the kernels that `sandbox cell` runs code in", create, list, restart, remove)
}

var languages = []string{"python", "javascript"}

func languageFlag(cmd *cobra.Command, language *string) {
	cmd.Flags().StringVar(language, "language", "", "the `LANGUAGE`: python (default) or javascript")
	completeFlag(cmd, "language", oneOf(languages...))
}
