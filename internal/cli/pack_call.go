package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
)

// maxArgumentsInput is the tool layer's limit on a request.
const maxArgumentsInput = 16 << 20

func packCallCommand() *cobra.Command {
	var arguments, task, folder string
	cmd := toolsLeaf("call", "Call a pack and print its output, after any approval", packOperand, func(cmd *cobra.Command, tools *glovebox.Tools, args []string) error {
		if err := refuseEmpty(cmd, "args", "task", "save"); err != nil {
			return err
		}
		text, err := callArguments(cmd, arguments)
		if err != nil {
			return err
		}
		if folder != "" { // A write cannot be made again for a folder that was mistyped.
			if err := os.MkdirAll(folder, 0o777); err != nil {
				return fmt.Errorf("--save: %w", err)
			}
		}
		result, err := tools.Call(cmd.Context(), args[0], text, glovebox.CallOptions{
			Task: task, OnWaiting: func(id string) { warnWith(cmd, "waiting for approval "+id, howToDecide(id)...) },
		})
		if result == nil {
			return err
		}
		return printCall(cmd, result, folder)
	})
	cmd.Example = `  glovebox pack call python.run --args '{"code": "print(6*7)"}'`
	flags := cmd.Flags()
	flags.StringVar(&arguments, "args", "{}", "the arguments as a `JSON` object, or @FILE, or - for standard input")
	flags.StringVar(&task, "task", "", "call within the task of this `ID` or name (default: the key's standing task)")
	flags.StringVar(&folder, "save", "", "write the result's images and other media into `DIR`")
	return cmd
}

func callArguments(cmd *cobra.Command, flag string) (json.RawMessage, error) {
	var source io.Reader = strings.NewReader(flag)
	if name, isFile := strings.CutPrefix(flag, "@"); isFile {
		file, err := os.Open(name)
		if err != nil {
			return nil, fmt.Errorf("--args: %w", err)
		}
		defer file.Close()
		source = file
	} else if flag == "-" {
		source = cmd.InOrStdin()
	}
	text, err := io.ReadAll(io.LimitReader(source, maxArgumentsInput+1))
	switch {
	case err != nil:
		return nil, fmt.Errorf("--args: %w", err)
	case len(text) > maxArgumentsInput:
		return nil, fmt.Errorf("--args is larger than the limit of %d MiB", maxArgumentsInput>>20)
	case !utf8.Valid(text):
		return nil, usagef("--args is not UTF-8")
	}
	if err := json.Unmarshal(text, new(json.RawMessage)); err != nil {
		return nil, usagef(`--args is not JSON, such as '{"code": "print(1)"}': %v`, err)
	}
	return text, nil
}

func printCall(cmd *cobra.Command, result *glovebox.CallResult, folder string) (err error) {
	failure := result.GetError()
	if wantsJSON(cmd) {
		err = printJSON(cmd, reply{result})
	} else if failure == nil {
		err = printJSON(cmd, json.RawMessage(result.GetOutputJson()))
	}
	if result.GetReplayed() {
		warn(cmd, "this is the first result of the same write, which was not made again")
	}
	for _, a := range result.GetArtifacts() {
		warn(cmd, "staged %s (%s) as %s", a.GetPath(), formatBytes(a.GetSize()), a.GetId())
	}
	for _, media := range result.GetMedia() {
		if folder != "" {
			err = errors.Join(err, saveMedia(cmd, folder, media))
		} else if !wantsJSON(cmd) {
			warn(cmd, "the result has %s (%s, %s); --save DIR writes it", media.GetName(), media.GetMediaType(), formatBytes(uint64(len(media.GetData()))))
		}
	}
	if err != nil || failure == nil {
		return err
	}
	var details []string
	for i, problem := range failure.GetProblems() {
		if i > 0 { // The message has the first.
			details = append(details, cmp.Or(problem.GetPointer(), "the whole")+": expected "+problem.GetExpected())
		}
	}
	lines := append(linesOf(failure.GetCode()+": "+failure.GetMessage()), details...)
	warnWith(cmd, lines[0], lines[1:]...)
	return exitCode(exitFailure)
}

var notInFileName = regexp.MustCompile(`^[.-]+|[^A-Za-z0-9._-]+`)

// saveMedia writes a new file, since a pack chose the name. One that is taken gets a number.
func saveMedia(cmd *cobra.Command, folder string, media *toolsv1.Media) error {
	const maxNameBytes = 200
	name := path.Base(media.GetName())
	name = notInFileName.ReplaceAllString(name[max(0, len(name)-maxNameBytes):], "_")
	extension := filepath.Ext(name)
	for n, target := 2, filepath.Join(folder, name); ; n++ {
		file, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if errors.Is(err, fs.ErrExist) {
			target = filepath.Join(folder, fmt.Sprintf("%s-%d%s", strings.TrimSuffix(name, extension), n, extension))
			continue
		} else if err != nil {
			return err
		}
		_, err = file.Write(media.GetData())
		if err = errors.Join(err, file.Close()); err == nil {
			warn(cmd, "saved %s", target)
		}
		return err
	}
}
