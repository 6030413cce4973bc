package admit

import (
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/fault"
)

// maxMetadata is the field's own limit, which a copy's metadata must also keep together with its source's.
const maxMetadata = 64

// Metadata returns a sandbox's metadata as it is stored: sorted, each as NAME=value.
func Metadata(metadata map[string]string) (entries []string, err error) {
	if len(metadata) > maxMetadata {
		return nil, fault.Invalid("metadata", "with that of its source there are %d names, and the limit is %d", len(metadata), maxMetadata)
	}
	for _, name := range slices.Sorted(maps.Keys(metadata)) {
		if strings.Contains(name, "=") {
			return nil, fault.Invalid("metadata", "the name %.64q must not hold =", name)
		}
		entries = append(entries, name+"="+metadata[name])
	}
	return entries, nil
}

// MetadataOf is the inverse of [Metadata].
func MetadataOf(entries []string) map[string]string {
	metadata := make(map[string]string, len(entries))
	for _, entry := range entries {
		name, value, _ := strings.Cut(entry, "=")
		metadata[name] = value
	}
	return metadata
}

// MetadataFilter checks what a list is asked to match.
func MetadataFilter(entries []string) error {
	for _, entry := range entries {
		if strings.Index(entry, "=") < 1 {
			return fault.Invalid("metadata", "%.64q must be written as NAME=value", entry)
		}
	}
	return nil
}

// Cwd returns a sandbox's working folder in its clean form. Empty means the default.
func Cwd(cwd string) (string, error) {
	if cwd == "" {
		return "", nil
	} else if !path.IsAbs(cwd) {
		return "", fault.Invalid("cwd", "%.64q must be an absolute path", cwd)
	}
	return path.Clean(cwd), nil
}
