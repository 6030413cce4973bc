package cli

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/glovebox-dev/glovebox/internal/policy"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// maxSecretInput is more than the API accepts, so that it is the API which names the limit.
const maxSecretInput = 64 << 10

func secretPutCommand() *cobra.Command {
	request := &gloveboxv1.PutSecretRequest{Oauth: &gloveboxv1.OauthClient{}, Vault: &gloveboxv1.VaultLease{}, Aws: &gloveboxv1.AwsKey{}}
	cmd := leaf("put", "Store or rotate a secret, whose value is read from standard input", secretOperand, func(cmd *cobra.Command, client *glovebox.Client, args []string) (err error) {
		request.Name = args[0]
		if err := settleSecretFlags(cmd.Flags(), request); err != nil {
			return err
		}
		if request.Vault == nil {
			if request.Value, err = readSecret(cmd); err != nil {
				return err
			}
		}
		stored, err := client.Secrets.PutSecret(cmd.Context(), request)
		if err != nil {
			return err
		}
		return secretView.printOne(cmd, stored)
	})
	checkOperands := cmd.Args
	cmd.Args = func(cmd *cobra.Command, args []string) error {
		if len(args) > 1 { // It may be the value, so it is not quoted.
			return usagef("only NAME is an argument; the value is read from standard input")
		}
		return checkOperands(cmd, args)
	}
	cmd.Example = `  glovebox secret put tickets --host api.tickets.example --scope tickets:read --risk read < token.txt
  glovebox secret put github --layer tools --host api.github.example < token.txt`

	flags := cmd.Flags()
	flags.StringSliceVar(&request.Hosts, "host", nil, "a `HOST` or *.SUFFIX that it may be sent to; repeat for more")
	flags.StringVar(&request.Scope, "scope", "", "the `SCOPE` that a policy's token_scope calls it by")
	choiceFlag(cmd, &request.Risk, "risk", "what using it risks: "+either(policy.Risks())+" (default write)", policy.Risks())
	flags.StringVar(&request.Header, "header", "", "the `HEADER` that carries it, with {} for the value (default 'Authorization: Bearer {}')")
	flags.StringArrayVar(&request.SwapIn, "swap-in", nil, "another `PLACE` where a sandbox's token is swapped for it: query:NAME or body:FIELD")
	flags.StringVar(&request.Oauth.TokenUrl, "oauth-token-url", "", "get access tokens from this https `URL`; the value is the client secret")
	flags.StringVar(&request.Oauth.ClientId, "oauth-client-id", "", "the OAuth client's `ID`")
	flags.StringArrayVar(&request.Oauth.Scopes, "oauth-scope", nil, "an OAuth `SCOPE` to ask for; repeat for more")
	flags.StringVar(&request.Vault.Path, "vault-path", "", "lease each sandbox a credential from this `PATH` of Vault; no value is read")
	flags.StringVar(&request.Vault.Field, "vault-field", "", "the `FIELD` of Vault's reply that is the credential")
	flags.StringVar(&request.Aws.Region, "aws-region", "", "sign requests for this AWS `REGION`; the value is the secret access key")
	flags.StringVar(&request.Aws.Service, "aws-service", "", "sign requests for this AWS `SERVICE`, such as s3")
	flags.StringVar(&request.Aws.AccessKeyId, "aws-access-key-id", "", "the AWS access key's `ID`")
	return inEitherLayer(cmd, putCredential(request))
}

// settleSecretFlags drops the kinds that no flag chose, and names a missing flag before anyone types a value.
func settleSecretFlags(flags *pflag.FlagSet, request *gloveboxv1.PutSecretRequest) error {
	chosen := map[string]bool{}
	flags.Visit(func(flag *pflag.Flag) {
		kind, _, _ := strings.Cut(flag.Name, "-")
		chosen[kind] = true
	})
	needed := []string{"host", "scope"}
	if chosen["oauth"] {
		needed = append(needed, "oauth-token-url", "oauth-client-id")
	} else {
		request.Oauth = nil
	}
	if chosen["vault"] {
		needed = append(needed, "vault-path")
	} else {
		request.Vault = nil
	}
	if chosen["aws"] {
		needed = append(needed, "aws-region", "aws-service")
	} else {
		request.Aws = nil
	}
	if chosen["aws"] && !chosen["vault"] {
		needed = append(needed, "aws-access-key-id")
	}
	for _, name := range needed {
		if !flags.Changed(name) {
			return usagef("--%s is missing", name)
		}
	}
	return nil
}

func readSecret(cmd *cobra.Command) (string, error) {
	if isTerminal(os.Stdin) {
		return askForSecret(cmd)
	}
	input, err := io.ReadAll(io.LimitReader(os.Stdin, maxSecretInput))
	if err != nil {
		return "", fmt.Errorf("read the value from standard input: %w", err)
	}
	value, dropped := strings.CutSuffix(string(input), "\n")
	if dropped {
		value = strings.TrimSuffix(value, "\r")
	}
	switch {
	case value == "":
		return "", errors.New("standard input is empty; the value is read from there")
	case !utf8.ValidString(value):
		return "", errors.New("the value on standard input is not UTF-8 text")
	}
	return value, nil
}

// askForSecret reads in raw mode, where Ctrl-C is a key and so cannot leave the terminal without echo.
func askForSecret(cmd *cobra.Command) (string, error) {
	var raw rawMode
	if err := raw.enter(); err != nil {
		return "", err
	}
	defer raw.leave(true)
	fmt.Fprint(cmd.ErrOrStderr(), "Value (not shown): ")
	defer fmt.Fprint(cmd.ErrOrStderr(), "\r\n")
	return readHiddenLine(os.Stdin)
}

// readHiddenLine takes lines of any length; a terminal's own editing cuts them at 4 KiB.
func readHiddenLine(keys io.Reader) (string, error) {
	const ctrlC, ctrlD, ctrlU, backspace, del = 3, 4, 21, 8, 127
	var line []byte
	for key := make([]byte, 1); len(line) < maxSecretInput; {
		if _, err := io.ReadFull(keys, key); err != nil {
			return "", fmt.Errorf("read the value: %w", err)
		}
		switch key[0] {
		case '\r', '\n', ctrlD:
			return string(line), nil
		case ctrlC:
			return "", errors.New("interrupted; nothing was stored")
		case ctrlU:
			line = nil
		case backspace, del:
			_, size := utf8.DecodeLastRune(line)
			line = line[:len(line)-size]
		default:
			line = append(line, key[0])
		}
	}
	return string(line), nil
}
