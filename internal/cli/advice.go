package cli

import (
	"errors"
	"fmt"
	"regexp"
	"strconv"
	"strings"

	"connectrpc.com/connect"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// flagError words a flag's failure without the name of Go's number parser.
func flagError(_ *cobra.Command, err error) error {
	invalid, ok := errors.AsType[*pflag.InvalidValueError](err)
	if !ok {
		return usageError{err}
	}
	why := invalid.Unwrap().Error()
	if number, ok := errors.AsType[*strconv.NumError](err); ok {
		switch {
		case errors.Is(number, strconv.ErrRange):
			why = "it is too large"
		case number.Func == "ParseBool":
			why = "write true or false, or the flag alone"
		case number.Func == "ParseFloat":
			why = "write a number, such as 2 or 0.5"
		case number.Func == "ParseUint":
			why = "write a whole number, zero or more"
		default:
			why = "write a whole number"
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
	case cmd.Flags().Changed("trust"):
		return []string{"A weaker isolation also needs a lower --trust, or none: trust sets the least isolation."}
	case !cmd.Flags().Changed("isolation"):
		return []string{
			"With neither --isolation nor --trust, the tenant's default applies, and Glovebox never falls back to a weaker one.",
			"An operator changes it with `glovebox tenant update NAME --min-isolation process --default-isolation process`.",
		}
	}
	return nil
}
