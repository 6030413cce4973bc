package policy

import (
	"fmt"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/document"
)

// Error is one fault in a policy.
type Error = document.Error

// Errors is every fault in a policy, by line.
type Errors []Error

// Error gives one fault a line, and counts those past the first 50.
func (e Errors) Error() string {
	const most = 50
	var lines []string
	for _, fault := range e[:min(len(e), most)] {
		lines = append(lines, fault.Error())
	}
	if len(e) > most {
		lines = append(lines, fmt.Sprintf("and %d more", len(e)-most))
	}
	return strings.Join(lines, "\n")
}
