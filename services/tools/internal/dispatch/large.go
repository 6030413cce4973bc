package dispatch

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/glovebox-dev/glovebox/internal/pack"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

const (
	maxStagedBytes = 8 << 20
	maxNameBytes   = 128
	// leastKept is the shortest start of a string that is worth showing.
	leastKept = 200
)

var notInName = regexp.MustCompile(`[^A-Za-z0-9_.-]+`)

// fileName makes a name that the API takes for an artifact. It keeps the extension.
func fileName(name string) string {
	name = notInName.ReplaceAllString(name, "_")
	return cmp.Or(strings.TrimLeft(name[max(0, len(name)-maxNameBytes):], "."), "media")
}

// stage makes an artifact, and adds it to result.
func (p *passage) stage(ctx context.Context, result *toolsv1.CallResult, name string, content []byte) (*toolsv1.CallArtifact, error) {
	if len(content) > maxStagedBytes {
		return nil, call.Errorf(call.Limit, "the limit is %d MiB", maxStagedBytes>>20)
	}
	staged, err := p.Caller.API.Calls.StageCallResult(ctx, &v1.StageCallResultRequest{Id: p.ID, Name: fileName(name), Content: content})
	if err != nil {
		return nil, err
	}
	artifact := &toolsv1.CallArtifact{Id: staged.Id, Path: staged.Path, Size: staged.Size}
	result.Artifacts = append(result.Artifacts, artifact)
	return artifact, nil
}

// shrink cuts an output's longest strings, each to the same length, until it is within
// the limit. It returns nil if that is not enough, or if the schema does not take the cuts.
func shrink(output any, schema *pack.Schema, artifactID string) []byte {
	tooLarge := func(keep int) bool {
		text, err := encode(cut(output, keep, artifactID))
		return err != nil || len(text) > maxOutputBytes
	}
	if tooLarge(leastKept) {
		return nil
	}
	keep := leastKept + sort.Search(maxOutputBytes, func(more int) bool { return tooLarge(leastKept + more + 1) })
	shorter := cut(output, keep, artifactID)
	text, err := encode(shorter)
	if err != nil || len(schema.Validate(shorter)) > 0 {
		return nil
	}
	return text
}

// cut returns a copy of a value in which each string that it shortened says so. No string grows.
func cut(value any, keep int, artifactID string) any {
	switch value := value.(type) {
	case string:
		if len(value) > keep {
			start := head(value, keep)
			if shorter := fmt.Sprintf("%s\n[%d more bytes are cut; the whole output is in artifact %s]", start, len(value)-len(start), artifactID); len(shorter) < len(value) {
				return shorter
			}
		}
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i] = cut(item, keep, artifactID)
		}
		return list
	case map[string]any:
		object := make(map[string]any, len(value))
		for name, member := range value {
			object[name] = cut(member, keep, artifactID)
		}
		return object
	}
	return value
}

// head returns the whole characters in the first bytes of a longer text.
func head(text string, bytes int) string {
	for bytes > 0 && !utf8.RuneStart(text[bytes]) {
		bytes--
	}
	return text[:bytes]
}
