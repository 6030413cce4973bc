package admit

import (
	"regexp"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/fault"
)

const (
	// maxLabels bounds those of one task.
	maxLabels = 32
	// PII is the label of an input that no execution may have without an approval, and of what is fetched at that risk.
	PII = "pii"
)

var labelName = regexp.MustCompile(`^[a-z][a-z0-9_-]{0,62}$`)

// Label checks the form of a label, which came in field. Empty means none.
func Label(field, label string) error {
	if label != "" && !labelName.MatchString(label) {
		return fault.Invalid(field, "%.64q must be a lower-case word such as confidential, of up to 63 letters, digits, hyphens and underscores", label)
	}
	return nil
}

// AddLabels returns, sorted, what a task carries once it is given inputs with more labels.
func AddLabels(field string, carried []string, more ...string) ([]string, error) {
	for _, label := range more {
		if err := Label(field, label); err != nil {
			return nil, err
		}
		if i, known := slices.BinarySearch(carried, label); !known && label != "" {
			carried = slices.Insert(slices.Clone(carried), i, label)
		}
	}
	if len(carried) > maxLabels {
		return nil, fault.Invalid(field, "a task may carry at most %d labels", maxLabels)
	}
	return carried, nil
}
