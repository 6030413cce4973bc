package cli

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
)

// maxCodeRead is past what the API takes, so that the API's error names the limit.
const maxCodeRead = 2 << 20

var cellExitCodes = map[string]exitCode{"error": exitFailure, "timeout": 124, "lost": exitRefused, "interrupted": exitSignal + exitCode(syscall.SIGINT)}

func cellCommand() *cobra.Command {
	var (
		options glovebox.CellOptions
		env     []string
		timeout duration
		save    string
	)
	cmd := leaf("cell", "Run Python or JavaScript in a kernel that keeps its state", []operand{sandboxID, {name: "CODE"}}, func(cmd *cobra.Command, client *glovebox.Client, args []string) (err error) {
		if err := refuseEmpty(cmd, "kernel", "save"); err != nil {
			return err
		}
		if options.Env, err = parseEnv(env); err != nil {
			return err
		}
		options.Timeout = time.Duration(timeout)
		code := args[1]
		if code == "-" {
			read, err := io.ReadAll(io.LimitReader(cmd.InOrStdin(), maxCodeRead))
			if err != nil {
				return err
			}
			code = string(read)
		}
		if save != "" {
			if wantsJSON(cmd) {
				return usagef("--save does not go with --json, which holds the images")
			} else if err := os.MkdirAll(save, 0o777); err != nil {
				return err
			}
		}
		if !wantsJSON(cmd) {
			options.Stdout, options.Stderr, options.OnResult = cmd.OutOrStdout(), cmd.ErrOrStderr(), (&resultPrinter{cmd: cmd, folder: save}).print
		}
		cell, err := followCell(cmd.Context(), client, client.Sandbox(args[0]), code, options)
		if err != nil {
			return err
		}
		return concludeCell(cmd, cell)
	})
	cmd.Long = cmd.Short + `. A CODE of - is read from standard input.

Ctrl-C interrupts the cell and keeps the state. The exit code is 1 if the code raised an error,
124 on timeout, 130 if it was interrupted, and 125 if the kernel was lost or Glovebox refuses or fails.`
	cmd.Example = `  glovebox sandbox cell "$id" 'x = 6'
  glovebox sandbox cell "$id" 'x * 7'
  glovebox sandbox cell "$id" --save charts - <plot.py`
	cmd.Annotations = map[string]string{passesExitCode: "yes"}
	languageFlag(cmd, &options.Language)
	cmd.Flags().StringVar(&options.KernelID, "kernel", "", "the `ID` of a kernel, in place of the language's default one")
	cmd.Flags().Var(&timeout, "timeout", "interrupt the cell after so long (default: the rest of the sandbox's life)")
	cmd.Flags().StringVar(&save, "save", "", "write the images that it shows into `DIR`")
	envFlag(cmd, &env)
	return cmd
}

// followCell makes the first signal interrupt the cell, and the second stop waiting for it.
func followCell(ctx context.Context, client *glovebox.Client, sandbox *glovebox.Sandbox, code string, options glovebox.CellOptions) (*glovebox.Cell, error) {
	ctx, abandon := context.WithCancelCause(ctx)
	defer abandon(nil)
	signals, started := make(chan os.Signal, 2), make(chan string, 1)
	signal.Notify(signals, endingSignals()...)
	defer signal.Stop(signals)
	options.OnStart = func(id string) { started <- id }
	go func() {
		for ctx.Err() == nil {
			select {
			case <-ctx.Done():
			case s := <-signals:
				select {
				case id := <-started:
					// A failure shows in the cell's own stream, or as a cell that goes on.
					go func() { _ = client.InterruptCell(ctx, id) }()
				default:
					signal.Stop(signals)
					abandon(endedBy(s))
				}
			}
		}
	}()
	return sandbox.RunCell(ctx, code, options)
}

func concludeCell(cmd *cobra.Command, cell *glovebox.Cell) error {
	if wantsJSON(cmd) {
		if err := printJSON(cmd, reply{cell}); err != nil {
			return err
		}
	} else {
		if failure := cell.GetError(); cell.GetEnding() != "timeout" && cell.GetEnding() != "lost" && failure != nil {
			fmt.Fprintln(cmd.ErrOrStderr(), cmp.Or(failure.GetTraceback(), failure.GetName()+": "+failure.GetMessage()))
		}
		reportDenials(cmd, &glovebox.Run{Id: cell.GetId(), Denials: cell.GetDenials()})
		if cell.GetMessage() != "" {
			warn(cmd, "%s", cell.GetMessage())
		}
	}
	if code := cellExitCodes[cell.GetEnding()]; code != 0 {
		return code
	}
	return nil
}

// resultPrinter prints each result's text, and saves its image.
type resultPrinter struct {
	cmd    *cobra.Command
	folder string
	saved  int
}

func (p *resultPrinter) print(result *glovebox.CellResult) error {
	if text := cmp.Or(result.GetText(), result.GetMarkdown(), result.GetLatex(), result.GetJson(), result.GetHtml()); text != "" {
		if _, err := fmt.Fprintln(p.cmd.OutOrStdout(), strings.TrimSuffix(text, "\n")); err != nil {
			return err
		}
	}
	for _, image := range []struct {
		extension string
		content   []byte
	}{{"png", result.GetPng()}, {"jpg", result.GetJpeg()}, {"svg", []byte(result.GetSvg())}, {"pdf", result.GetPdf()}} {
		if len(image.content) > 0 {
			return p.save(image.extension, image.content)
		}
	}
	return nil
}

// save takes the next number that no file in the folder has.
func (p *resultPrinter) save(extension string, content []byte) error {
	if p.folder == "" {
		warn(p.cmd, "an image was shown; --save DIR writes it to a file")
		return nil
	}
	for {
		p.saved++
		name := filepath.Join(p.folder, fmt.Sprintf("%d.%s", p.saved, extension))
		if _, err := os.Lstat(name); err == nil {
			continue
		}
		if err := os.WriteFile(name, content, 0o666); err != nil {
			return err
		}
		warn(p.cmd, "saved %s", name)
		return nil
	}
}
