package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strings"

	"connectrpc.com/connect"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagError words a flag's failure by what the flag takes.
func flagError(_ *cobra.Command, err error) error {
	invalid, ok := errors.AsType[*pflag.InvalidValueError](err)
	if !ok {
		return usageError{err}
	}
	why := invalid.Unwrap().Error()
	switch kind, value := invalid.GetFlag().Value.Type(), invalid.GetValue(); kind {
	case "bool":
		why = "write true or false, or the flag alone"
	case "float64":
		why = "write a number, such as 2 or 0.5"
	case "int", "uint", "uint32", "uint64":
		if why = "write a whole number"; value != "" && strings.Trim(value, "0123456789") == "" && value[0] != '0' {
			why = "it is too large"
		} else if kind != "int" {
			why += ", zero or more"
		}
	}
	return usagef("--%s cannot be %q: %s", invalid.GetFlag().Name, invalid.GetValue(), why)
}

// fieldAtFault matches the start of an API's refusal, and takes the field's name apart from its unit.
var fieldAtFault = regexp.MustCompile(`^invalid_argument: (?:run\.|settings\.)?([a-z_]+?)(_mib|_id)?: `)

// inFlagTerms makes a refusal name the flag that was typed, where the API names its field.
func inFlagTerms(cmd *cobra.Command, message string) string {
	parts := fieldAtFault.FindStringSubmatch(message)
	if parts == nil {
		return message
	}
	name := strings.ReplaceAll(parts[1], "_", "-")
	if !cmd.Flags().Changed(name) {
		return message
	}
	if parts[2] == "_mib" {
		name += " (in MiB)"
	}
	return fmt.Sprintf("invalid_argument: --%s: %s", name, message[len(parts[0]):])
}

// advise returns what only the CLI can add to an error: the next step in terms of its flags and variables.
func advise(cmd *cobra.Command, err error) []string {
	failure, ok := errors.AsType[*connect.Error](err)
	if !ok {
		return nil
	}
	switch code := failure.Code(); {
	case code == connect.CodeUnauthenticated:
		return []string{"Set GLOVEBOX_KEY to a key of this instance; an admin makes one with `glovebox key create`."}
	case code == connect.CodeInternal && !connect.IsWireError(err) && strings.Contains(failure.Message(), "invalid UTF-8"):
		return []string{"An argument is not UTF-8, which every name and path in a request must be."}
	case code == connect.CodeUnimplemented:
		return []string{"Check that GLOVEBOX_URL names a Glovebox API of this version."}
	case code != connect.CodeFailedPrecondition || !strings.HasPrefix(failure.Message(), "isolation "):
		return nil
	case !cmd.Flags().Changed("trust") && !cmd.Flags().Changed("isolation"):
		return []string{"With neither --isolation nor --trust, the tenant's default applies, and Glovebox never falls back to a weaker one."}
	}
	return nil
}
