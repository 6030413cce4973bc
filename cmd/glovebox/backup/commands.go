package backup

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
)

// Backup returns `glovebox backup`.
func Backup() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "backup FILE",
		Short: "Write the local instance's data to a file, whether it runs or not",
		Long: `Write the local instance's databases, buckets and keys to a file, whether it runs or not.

The file is not encrypted, and holds the operator's key and the keys to every stored
secret. It leaves out Vault, and the buckets that lie outside the data folder.`,
	}
	return command(cmd, "the instance's data `DIR`", func(ctx context.Context, file, data string) (any, string, error) {
		if file == "-" {
			return nil, "", errors.New("a backup is written to a file, not to standard output")
		}
		report, err := take(ctx, data, file, cmd.Root().Version)
		text := fmt.Sprintf("Wrote %s, of %d bytes. It holds the instance's keys, unencrypted: guard it as you would the secrets.\n", file, report.Bytes)
		if len(report.LeftOut) > 0 {
			text += "It leaves out the buckets that lie outside the data folder: " + strings.Join(report.LeftOut, ", ") + ".\n"
		}
		return report, text, err
	})
}

// Restore returns `glovebox restore`.
func Restore() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "restore FILE",
		Short: "Make a new data folder from a backup",
		Long: `Make a new data folder from a backup, for 'glovebox up' to start on.

Sandboxes that were live end as lost, and every grant and open approval is void.`,
	}
	return command(cmd, "the new data `DIR`, which must be missing or empty", func(ctx context.Context, file, data string) (any, string, error) {
		report, err := restore(ctx, file, data)
		text := fmt.Sprintf("Restored the backup of %s. Start it with `glovebox up --data %s` and the flags that the instance had.\n",
			report.TakenAt.Local().Format(time.DateTime), report.Data)
		if len(report.LeftOut) > 0 {
			text += "It lacks the buckets that lay outside the data folder: " + strings.Join(report.LeftOut, ", ") + ".\n"
		}
		if report.MissingObjects > 0 {
			text += fmt.Sprintf("%d stored objects were already missing from their buckets when it was taken.\n", report.MissingObjects)
		}
		return report, text, err
	})
}

// command completes cmd. do returns what --json prints, and what is printed otherwise.
func command(cmd *cobra.Command, dataUsage string, do func(ctx context.Context, file, data string) (report any, text string, err error)) *cobra.Command {
	data := cmd.Flags().String("data", instance.DefaultData(), dataUsage+"; also $GLOVEBOX_DATA")
	cmd.Args = func(_ *cobra.Command, args []string) error {
		switch {
		case len(args) == 0 || args[0] == "":
			return errors.New("FILE is missing")
		case len(args) > 1:
			return fmt.Errorf("unexpected argument %q", args[1])
		case *data == "":
			return errors.New("--data must name a folder")
		}
		return nil
	}
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if os.Geteuid() != 0 {
			return fmt.Errorf("`glovebox %s` needs root, which alone may read a data folder; nothing was changed. Run: sudo %s", cmd.Name(), strings.Join(os.Args, " "))
		}
		syscall.Umask(0o022)
		// Signals stay caught until what is half made has been removed.
		ctx, release := signal.NotifyContext(cmd.Context(), stopSignals()...)
		defer release()
		report, text, err := do(ctx, args[0], *data)
		if err != nil {
			return err
		}
		if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(report)
		}
		_, err = fmt.Fprint(cmd.OutOrStdout(), text)
		return err
	}
	return cmd
}

// stopSignals respects nohup.
func stopSignals() []os.Signal {
	if signal.Ignored(syscall.SIGHUP) {
		return []os.Signal{syscall.SIGTERM, syscall.SIGINT}
	}
	return []os.Signal{syscall.SIGTERM, syscall.SIGINT, syscall.SIGHUP}
}
