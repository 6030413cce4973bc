package cli

import (
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/internal/audit"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

func proveCommand() *cobra.Command {
	var keyPath string
	number := []operand{{name: "NUMBER", complete: cobra.NoFileCompletions}}
	cmd := leaf("prove", "Check that a signed checkpoint includes one entry", number, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		number, err := strconv.ParseUint(args[0], 10, 63)
		if err != nil {
			return usagef("%s is not an entry's number; `glovebox audit list` shows them", formatQuoted(args[0]))
		} else if keyPath == "" {
			return usagef("--key is missing; make its file with: glovebox audit key > audit.key")
		}
		key, err := readHead(keyPath)
		if err != nil {
			return fmt.Errorf("--key: %w", err)
		}
		proofs, err := client.GetProofs(cmd.Context(), int64(number))
		if err != nil {
			return err
		} else if len(proofs.GetEntries()) == 0 {
			return fmt.Errorf("entry %d has no payload to prove; retention drops those of old entries", number)
		}
		checkpoint, err := audit.OpenCheckpoint(proofs.GetCheckpoint(), string(key))
		if err != nil {
			return err
		}
		proven := proofs.GetEntries()[0]
		if e, err := checkpoint.Includes(proven); err != nil {
			return err
		} else if e.Number != int64(number) {
			return fmt.Errorf("the proof is of entry %d, not of entry %d", e.Number, number)
		}
		if wantsJSON(cmd) {
			return printJSON(cmd, reply{proofs})
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "%s\nverified entry %d in the log of %s, signed %s\n",
			escape(proven.GetEntry()), number, escape(checkpoint.Tenant), checkpoint.Time.Local().Format(time.DateTime))
		return err
	})
	cmd.Flags().StringVar(&keyPath, "key", "", "a `FILE` with what 'glovebox audit key' prints")
	return cmd
}
