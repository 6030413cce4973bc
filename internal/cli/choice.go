package cli

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"
)

var (
	isolations = []string{"process", "gvisor", "microvm"}
	trusts     = []string{"read-only", "api", "code", "untrusted", "strict"}
	roles      = []string{"admin", "runner", "agent", "approver", "auditor", "autoscaler"}
)

// choice is a flag's value that is one of a few words, in any letter case.
type choice struct {
	value *string
	words []string
}

// choiceFlag gives a flag its check and its completions from one list.
func choiceFlag(cmd *cobra.Command, value *string, name, usage string, words []string) {
	c := choice{value, words}
	cmd.Flags().Var(c, name, usage)
	completeFlag(cmd, name, oneOf(c.named()...))
}

func (c choice) Type() string { return "string" }

func (c choice) String() string { return *c.value }

func (c choice) Set(text string) error {
	word := strings.ToLower(text)
	if !slices.Contains(c.words, word) {
		return errors.New("write " + either(c.named()))
	}
	*c.value = word
	return nil
}

// named leaves out the empty word, with which some flags clear a setting.
func (c choice) named() []string {
	return slices.DeleteFunc(slices.Clone(c.words), func(word string) bool { return word == "" })
}

// either joins two or more words as `a, b or c`.
func either(words []string) string {
	last := len(words) - 1
	return strings.Join(words[:last], ", ") + " or " + words[last]
}
