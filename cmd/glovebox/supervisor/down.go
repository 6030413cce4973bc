package supervisor

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/instance"
)

// Down returns `glovebox down`.
func Down() *cobra.Command {
	var data string
	cmd := &cobra.Command{
		Use:   "down",
		Short: "Stop the local instance and its sandboxes, and keep its data",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			text := "Glovebox has stopped."
			status, err := ask(cmd.Context(), data, instance.Instance.Stop)
			if errors.Is(err, instance.ErrNotRunning) {
				status, text = instance.Status{State: instance.Stopped, Data: data}, "No Glovebox was running in "+data+"."
			} else if err != nil {
				return err
			}
			return report(cmd, status, func(w io.Writer) { fmt.Fprintln(w, text) })
		},
	}
	dataFlag(cmd.Flags(), &data)
	return cmd
}

// Status returns `glovebox status`.
func Status() *cobra.Command {
	var data string
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the local instance's URL and processes; fail if none runs",
		Args:  cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			status, err := ask(cmd.Context(), data, instance.Instance.Status)
			if err != nil {
				return err
			}
			return report(cmd, status, func(w io.Writer) {
				fmt.Fprintf(w, "Glovebox is %s at %s, as host %s, with its data in %s.\n", status.State, status.URL, status.HostID, status.Data)
				fmt.Fprintf(w, "Its tool layer is at %s.\n", status.ToolsURL)
				for _, name := range slices.Sorted(maps.Keys(status.PIDs)) {
					fmt.Fprintf(w, "  %-10s process %d\n", name, status.PIDs[name])
				}
			})
		},
	}
	dataFlag(cmd.Flags(), &data)
	return cmd
}

func ask(ctx context.Context, data string, call func(instance.Instance, context.Context) (instance.Status, error)) (instance.Status, error) {
	home, err := instance.At(data)
	if errors.Is(err, fs.ErrNotExist) {
		return instance.Status{}, fmt.Errorf("%w in %s", instance.ErrNotRunning, data)
	} else if err != nil {
		return instance.Status{}, err
	}
	return call(home, ctx)
}

// report prints status as JSON if --json was given, and calls forPeople otherwise.
func report(cmd *cobra.Command, status instance.Status, forPeople func(io.Writer)) error {
	if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
		return json.NewEncoder(cmd.OutOrStdout()).Encode(status)
	}
	forPeople(cmd.OutOrStdout())
	return nil
}
