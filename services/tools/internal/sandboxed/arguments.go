package sandboxed

import (
	"encoding/json"
	"path"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

// folder is where a workspace keeps its files.
const folder = "/workspace"

// text returns a string argument, or "" if there is none.
func text(c *call.Call, name string) string {
	value, _ := c.Arguments[name].(string)
	return value
}

// number returns an argument that its schema bounds, or 0 if there is none. An integer may be written as 1e3.
func number(c *call.Call, name string) float64 {
	written, _ := c.Arguments[name].(json.Number)
	value, _ := written.Float64()
	return value
}

func seconds(c *call.Call, name string) time.Duration {
	return time.Duration(number(c, name) * float64(time.Second))
}

var pointerEscapes = strings.NewReplacer("~", "~0", "/", "~1")

// badArgument refuses what a schema cannot express, in the form of a schema's refusal.
func badArgument(name, expected string) *call.Error {
	return badValue("/"+pointerEscapes.Replace(name), expected)
}

func badValue(pointer, expected string) *call.Error {
	err := call.Errorf(call.InvalidArguments, "%s: expected %s", pointer, expected).With(call.None)
	err.Problems = []*toolsv1.SchemaProblem{{Pointer: pointer, Expected: expected}}
	return err
}

// filePath is [workspacePath] for a file, which must not be made where a folder was meant.
func filePath(c *call.Call, name string) (string, error) {
	if strings.HasSuffix(text(c, name), "/") {
		return "", badArgument(name, "a file's path, which does not end in a slash")
	}
	return workspacePath(c, name)
}

// workspacePath returns the absolute path that an argument names. It judges
// the text alone; the programs in the workspace judge where its links lead.
func workspacePath(c *call.Call, name string) (string, error) {
	written := text(c, name)
	if !path.IsAbs(written) {
		written = folder + "/" + written
	}
	clean := path.Clean(written)
	if !strings.HasPrefix(clean+"/", folder+"/") || strings.ContainsRune(clean, 0) {
		return "", badArgument(name, "a path inside "+folder+", such as data/sales.csv")
	}
	return clean, nil
}
