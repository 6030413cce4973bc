package cli

import (
	"context"
	"errors"
	"io"
	"os"
	"os/signal"
	"slices"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

// attachment joins a run to this process's streams, terminal and signals.
type attachment struct {
	interactive, terminal bool
	// observer is set when the run is not this process's own, so that no signal but a typed one reaches it.
	observer bool
}

func (c *attachment) register(cmd *cobra.Command) {
	cmd.Annotations = map[string]string{passesExitCode: "yes"}
	cmd.Flags().BoolVarP(&c.interactive, "interactive", "i", false, "pass standard input on; it is closed otherwise")
	cmd.Flags().BoolVarP(&c.terminal, "tty", "t", false, "run on a terminal")
}

// streams are nil where the run is to have none, or its output belongs in the reply.
type streams struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	// onWaiting is to be called if the run needs an approval before it starts.
	onWaiting func(approvalID string)
}

func (s streams) of(command glovebox.Command) glovebox.Command {
	command.Stdin, command.Stdout, command.Stderr = s.stdin, s.stdout, s.stderr
	return command
}

type starter func(context.Context, streams) (*glovebox.Process, error)

// follow starts a run, sees it to its end and returns its exit code as an error.
func (c attachment) follow(cmd *cobra.Command, client *glovebox.Client, start starter) error {
	run, err := c.await(cmd, client, start)
	if errors.Is(err, syscall.EPIPE) && isLocalWrite(err) {
		return exitCode(exitSignal + syscall.SIGPIPE)
	}
	if err != nil {
		return err
	}
	if wantsJSON(cmd) {
		if err := printJSON(cmd, reply{run}); err != nil {
			return err
		}
	} else if run.GetStdoutOffset() > 0 || run.GetStderrOffset() > 0 {
		warn(cmd, "the first %d bytes of stdout and %d of stderr are no longer kept", run.GetStdoutOffset(), run.GetStderrOffset())
	}
	if run.GetTruncated() && !wantsJSON(cmd) {
		warn(cmd, "the command wrote more than was kept")
	}
	return conclude(cmd, run)
}

func isLocalWrite(err error) bool { return errors.As(err, new(*os.PathError)) }

// conclude says what the exit code cannot, and returns that code.
func conclude(cmd *cobra.Command, run *glovebox.Run) error {
	reportDenials(cmd, run)
	reportArtifacts(cmd, run)
	// This holds for every run on such a host, so it stays out of the stderr that a script reads.
	if run.GetEmulated() && isTerminal(os.Stderr) {
		warn(cmd, "the sandbox's processor was emulated, which is slow and not a boundary to rely on")
	}
	if run.GetMessage() != "" {
		warn(cmd, "%s", run.GetMessage())
	} else if run.GetEnding() == "killed" {
		warn(cmd, "the run was killed, or its sandbox was")
	}
	if words := run.GetCommand(); run.GetExitCode() == exitNotFound && run.GetMessage() != "" && len(words) == 1 && strings.Contains(words[0], " ") {
		warn(cmd, "no shell splits the command; give each word apart, or write: -- sh -c '…'")
	}
	unnamed := slices.DeleteFunc(slices.Clone(run.GetLimitsHit()), func(limit string) bool {
		return limit == "memory" && run.GetEnding() == "out_of_memory"
	})
	if len(unnamed) > 0 {
		warn(cmd, "limits reached: %s", strings.Join(unnamed, ", "))
	}
	if run.GetExitCode() == 0 {
		return nil
	}
	return exitCode(run.GetExitCode())
}

// await returns with the terminal as it found it.
func (c attachment) await(cmd *cobra.Command, client *glovebox.Client, start starter) (*glovebox.Run, error) {
	var s streams
	if !wantsJSON(cmd) {
		s.stdout, s.stderr = os.Stdout, os.Stderr
	}
	if c.interactive {
		s.stdin = os.Stdin
	}
	// A write to a closed pipe must fail rather than end this process, which has a run to kill.
	signal.Ignore(syscall.SIGPIPE)
	signals := make(chan os.Signal, 8)
	signal.Notify(signals, endingSignals()...)
	defer signal.Stop(signals)
	var raw *rawMode
	if c.terminal && isTerminal(os.Stdin) {
		raw = new(rawMode)
		if err := raw.enter(); err != nil {
			return nil, err
		}
		defer raw.leave(true)
		cmd.SetErr(raw)
		if !c.interactive {
			go watchForCtrlC(signals)
		}
	}

	ctx, cancel := context.WithCancelCause(cmd.Context())
	defer cancel(nil)
	started := make(chan *glovebox.Process, 1)
	ended := make(chan outcome, 1)
	gate := notices{cmd: cmd, client: client}
	s.onWaiting = func(approvalID string) {
		raw.leave(false) // Until there is a command to type to, Ctrl-C must be a signal.
		gate.waiting(ctx, approvalID)
	}
	go func() {
		process, err := start(ctx, s)
		if err != nil {
			gate.conclude(err)
			ended <- outcome{err: err}
			return
		}
		if err := raw.enter(); err != nil {
			cancel(err)
		}
		started <- process
		if c.terminal {
			go followSize(ctx, process)
		}
		gate.conclude(nil)
		stop := gate.watch(ctx, process.Started)
		run, err := process.Wait()
		stop()
		gate.conclude(err)
		ended <- outcome{run, err}
	}()
	r := relay{observer: c.observer, interactive: c.interactive, abandon: cancel}
	return r.until(ctx, signals, started, ended)
}
