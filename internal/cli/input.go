package cli

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// maxStoredInputBytes is the API's limit.
const maxStoredInputBytes = 8 << 20

type storedInput = gloveboxv1.StoredInput

var storedInputView = view[*storedInput]{columns: []column[*storedInput]{
	{"ID", (*storedInput).GetId},
	{"Label", (*storedInput).GetLabel},
	{"Redacted", func(in *storedInput) string { return fmt.Sprint(in.GetRedacted()) }},
	{"Size", func(in *storedInput) string { return formatBytes(uint64(in.GetSize())) }},
	{"Created", func(in *storedInput) string { return formatTime(in.GetCreatedAt()) }},
	{"Name", (*storedInput).GetName},
}}

func inputCommand() *cobra.Command {
	list := leaf("list", "List stored inputs, newest first", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		return storedInputView.printList(cmd, client.ListInputs(cmd.Context()))
	})
	remove := leaf("delete", "Forget a stored input", []operand{{name: "ID", complete: inputIDs}}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		deleted, err := client.Inputs.DeleteInput(cmd.Context(), &gloveboxv1.DeleteInputRequest{Id: args[0]})
		if err != nil {
			return err
		}
		return printBrief(cmd, deleted, args[0])
	})
	return group("input", "Store labelled files for --input ID", inputPutCommand(), list, remove)
}

func inputPutCommand() *cobra.Command {
	var options glovebox.InputOptions
	var name string
	cmd := leaf("put", "Store a file and print its id", []operand{{name: "FILE", complete: localFiles}}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		// An unset shell variable must not store the file unlabelled.
		if options.Label == "" && (cmd.Flags().Changed("label") || !options.Redact) {
			return usagef("--label is missing or empty; give one such as confidential, or --redact alone")
		}
		content, err := readAtMost(args[0], maxStoredInputBytes+1)
		if err != nil {
			return err
		}
		if len(content) > maxStoredInputBytes {
			return errors.New("a stored input may have " + formatBytes(maxStoredInputBytes) + "; split the file, or pass it with --input FILE:LABEL")
		}
		options.Label = strings.ToLower(options.Label)
		stored, err := client.CreateInput(cmd.Context(), cmp.Or(name, filepath.Base(args[0])), content, options)
		if err != nil {
			return err
		}
		return printBrief(cmd, stored, stored.GetId())
	})
	cmd.Example = `  id=$(glovebox input put sales.csv --label confidential)`
	cmd.Flags().StringVar(&options.Label, "label", "", "the `LABEL` that every task which is given the file carries")
	cmd.Flags().BoolVar(&options.Redact, "redact", false, "store it with personal data and keys replaced by placeholders")
	cmd.Flags().StringVar(&name, "name", "", "its `NAME` under /inputs (default the file's)")
	return cmd
}
