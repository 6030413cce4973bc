package cli

import (
	"cmp"
	"fmt"
	"time"

	"connectrpc.com/connect"
	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/pace"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

const drainPoll = 500 * time.Millisecond

var outlooks = map[string]string{
	"starting":      "is starting",
	"movable":       "can be moved",
	"moving":        "is being moved",
	"paused":        "is paused on no host",
	"no_memory":     "cannot be moved: its snapshots hold no memory",
	"single_run":    "cannot be moved: it was made for one run",
	"approved_call": "cannot be moved: an approved tool call is using it",
}

func formatService(h *host) string {
	switch c := h.GetCordon(); {
	case h.GetDown():
		return formatState(cmp.Or(c.GetState(), "in service"), "down")
	case c == nil:
		return "in service"
	case !c.GetConfirmed():
		return formatState(c.GetState(), "unconfirmed")
	default:
		return c.GetState()
	}
}

func formatDrain(h *host) string {
	c := h.GetCordon()
	if c.GetDrainStartedAt() == nil {
		return ""
	}
	return fmt.Sprintf("%d remaining, %d moved, %d paused on no host, %d ended, %d killed", c.GetRemaining(), c.GetMoved(), c.GetPaused(), c.GetEnded(), c.GetKilled())
}

func formatResidents(h *host) (lines string) {
	for _, r := range h.GetResidents() {
		lines += fmt.Sprintf("%s of %s (%s) %s", r.GetSandboxId(), r.GetTenant(), r.GetIsolation(), outlooks[r.GetOutlook()])
		if r.GetFailure() != "" {
			lines += "; the last try failed: " + r.GetFailure()
		}
		lines += "\n"
	}
	more := -len(h.GetResidents())
	for _, n := range h.GetOutlooks() {
		more += int(n)
	}
	if more > 0 {
		lines += fmt.Sprintf("and %d more\n", more)
	}
	return lines
}

func printService(cmd *cobra.Command, h *host) error {
	line := h.GetId() + " is " + formatService(h)
	if progress := formatDrain(h); progress != "" {
		line += ": " + progress
	}
	return printBrief(cmd, h, line)
}

func commentFlag(cmd *cobra.Command, comment *string) {
	cmd.Flags().StringVar(comment, "comment", "", "why, as `TEXT` for other operators and the audit log")
}

func cordonCommand() *cobra.Command {
	var comment string
	cmd := leaf("cordon", "Have a host take no new sandbox; this also stops a drain", []operand{hostID}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		h, err := client.Fleet.CordonHost(cmd.Context(), &gloveboxv1.CordonHostRequest{Host: args[0], Comment: comment})
		if err != nil {
			return err
		}
		return printService(cmd, h)
	})
	commentFlag(cmd, &comment)
	return cmd
}

func uncordonCommand() *cobra.Command {
	return leaf("uncordon", "Put a host back in service", []operand{hostID}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		h, err := client.Fleet.UncordonHost(cmd.Context(), &gloveboxv1.UncordonHostRequest{Host: args[0]})
		if err != nil {
			return err
		}
		return printService(cmd, h)
	})
}

func drainCommand() *cobra.Command {
	var (
		comment       string
		killAfter     duration
		killNow, wait bool
	)
	cmd := leaf("drain", "Cordon a host, move its sandboxes to others, and leave the rest to end", []operand{hostID}, func(cmd *cobra.Command, client *glovebox.Client, args []string) error {
		if killNow && killAfter > 0 {
			return usagef("--kill-now cannot go with --kill-after")
		}
		request := &gloveboxv1.DrainHostRequest{Host: args[0], Comment: comment}
		if killNow || killAfter > 0 {
			request.KillAfter = durationpb.New(time.Duration(killAfter))
		}
		h, err := client.Fleet.DrainHost(cmd.Context(), request)
		if err == nil && wait {
			h, err = awaitDrained(cmd, client, h)
		}
		if err != nil {
			return err
		}
		return printService(cmd, h)
	})
	commentFlag(cmd, &comment)
	cmd.Flags().Var(&killAfter, "kill-after", "kill what cannot be moved after so long, at most 720h (default never)")
	cmd.Flags().BoolVar(&killNow, "kill-now", false, "kill what cannot be moved at once")
	cmd.Flags().BoolVar(&wait, "wait", false, "return once the host holds nothing; the drain goes on after Ctrl-C")
	return cmd
}

// awaitDrained outlasts a restart of the API, as the drain does.
func awaitDrained(cmd *cobra.Command, client *glovebox.Client, h *host) (*host, error) {
	for shown := ""; h.GetCordon().GetState() == "draining"; {
		if h.GetDown() {
			return nil, fmt.Errorf("%s is down; its drain goes on when it is back", h.GetId())
		}
		if progress := formatDrain(h); progress != shown {
			warn(cmd, "%s", progress)
			shown = progress
		}
		if err := pace.Pause(cmd.Context(), drainPoll); err != nil {
			return nil, err
		}
		if latest, err := client.Fleet.GetHost(cmd.Context(), &gloveboxv1.GetHostRequest{Host: h.GetId()}); err == nil {
			h = latest
		} else if connect.CodeOf(err) != connect.CodeUnavailable {
			return nil, err
		}
	}
	if h.GetCordon().GetState() != "drained" {
		return nil, fmt.Errorf("an operator stopped the drain; %s is %s", h.GetId(), formatService(h))
	}
	return h, nil
}
