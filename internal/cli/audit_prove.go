package cli

import (
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/internal/audit"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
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
		}
		checkpoint, err := audit.OpenCheckpoint(proofs.GetCheckpoint(), string(key))
		if err != nil {
			return err
		}
		proven, err := provenEntry(checkpoint, proofs.GetEntries(), int64(number))
		if err != nil {
			return err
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

// provenEntry returns the one entry that was asked for, if the checkpoint includes it.
func provenEntry(checkpoint audit.Checkpoint, entries []*gloveboxv1.ProvenEntry, number int64) (*gloveboxv1.ProvenEntry, error) {
	switch {
	case len(entries) == 0 && number < checkpoint.Dropped:
		return nil, fmt.Errorf("entry %d has no payload to prove; retention has dropped it", number)
	case len(entries) == 0:
		return nil, fmt.Errorf("entry %d has no payload, and the checkpoint does not say that retention dropped it", number)
	case len(entries) > 1 || entries[0].GetNumber() != number:
		return nil, fmt.Errorf("the reply is not the proof of entry %d alone", number)
	}
	_, err := checkpoint.Includes(entries[0])
	return entries[0], err
}
