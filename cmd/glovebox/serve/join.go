package serve

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"time"

	"connectrpc.com/connect"
	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/internal/gen/joinv1"
	"github.com/glovebox-dev/glovebox/internal/gen/joinv1/joinv1connect"
	"github.com/glovebox-dev/glovebox/internal/identity"
	"github.com/glovebox-dev/glovebox/internal/keyfile"
	"github.com/glovebox-dev/glovebox/internal/pace"
	"github.com/glovebox-dev/glovebox/internal/rpc"
)

const (
	// joinPatience outlasts a failover of the API, and the default lease of the name's last holder.
	joinPatience = 2 * time.Minute
	// joiningKeyFile keeps the key until its certificate is stored, so that a join whose reply was lost can be repeated.
	joiningKeyFile = "joining.key"
)

// Join returns `glovebox join`.
func Join() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "join",
		Short: "Trade a token from `glovebox host token` for this host's identity in a cell",
		Args:  cobra.NoArgs,
	}
	flags := cmd.Flags()
	addresses := flags.StringSlice("api", nil, "`LIST` of the API's --peer-listen, as HOST:PORT")
	tokenFile := flags.String("token-file", "", "`FILE` that holds the token, or - for standard input")
	folder := flags.String("identity", "", "`DIR` to keep the host's key and certificate in")
	hostID := hostIDFlag(flags)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if len(*addresses) == 0 || *tokenFile == "" || *folder == "" {
			return errors.New("pass --api, --token-file and --identity")
		}
		if err := checkHostPorts("--api", *addresses); err != nil {
			return err
		}
		if err := checkHostID(*hostID); err != nil {
			return err
		}
		token, err := readToken(*tokenFile, cmd.InOrStdin())
		if err != nil {
			return fmt.Errorf("--token-file: %w", err)
		}
		joined, err := join(cmd.Context(), *addresses, token, *hostID, *folder)
		if err != nil {
			return err
		}
		id, _ := joined.Holder().Name.HostID()
		if asJSON, _ := cmd.Flags().GetBool("json"); asJSON {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(map[string]any{"host": id, "expires_at": joined.Expires()})
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "Joined as %s. Start egress and the host agent with --identity %s before %s.\n", id, *folder, joined.Expires().Format(time.RFC3339))
		return err
	}
	return cmd
}

func readToken(path string, from io.Reader) (identity.Token, error) {
	if path != "-" {
		file, err := os.Open(path)
		if err != nil {
			return identity.Token{}, err
		}
		defer file.Close()
		from = file
	}
	text, err := io.ReadAll(io.LimitReader(from, 1<<10))
	if err != nil {
		return identity.Token{}, err
	}
	return identity.ParseToken(strings.TrimSpace(string(text)))
}

// join leaves an earlier identity in the folder unless it succeeds.
func join(ctx context.Context, addresses []string, token identity.Token, hostID, folder string) (identity.Bundle, error) {
	file, keyFile := filepath.Join(folder, identity.File), filepath.Join(folder, joiningKeyFile)
	if earlier, err := identity.Read(file); err == nil {
		if _, isHost := earlier.Holder().Name.HostID(); !isHost {
			return earlier, fmt.Errorf("--identity: %s is the folder of %s; name one of the host's own", folder, earlier.Holder().Name.Short())
		} else if earlier.Holder().JoinID == token.JoinID() {
			_ = os.Remove(keyFile) // It is left only if the last run ended just before its own removal.
			return earlier, identity.New(earlier).Check(time.Now())
		}
	}
	text, err := keyfile.Open(keyFile, func() ([]byte, error) {
		key, err := identity.NewKey()
		if err != nil {
			return nil, err
		}
		return identity.Bundle{Key: key}.Encode()
	})
	if err != nil {
		return identity.Bundle{}, fmt.Errorf("--identity: %w", err)
	}
	own, err := identity.Decode(text)
	if err != nil {
		return own, fmt.Errorf("remove %s, which is damaged: %w", keyFile, err)
	}
	request, err := identity.Request(own.Key)
	if err != nil {
		return own, err
	}
	answer, err := askToJoin(ctx, addresses, token, &joinv1.JoinRequest{Secret: token.Secret, HostId: hostID, Request: request})
	if err != nil {
		return own, err
	}
	if own, err = identity.Accept(own.Key, answer.Chain, identity.Host(hostID), token.Pin); err != nil {
		return own, err
	}
	// This comes first, since a folder with the certificate counts as joined.
	if err := keyfile.Replace(filepath.Join(folder, EgressAuthorityFile), answer.EgressAuthority, os.Geteuid(), os.Getegid()); err != nil {
		return own, err
	}
	if err := own.Write(file); err != nil {
		return own, err
	}
	return own, os.Remove(keyFile)
}

// askToJoin goes round the replicas until one gives an answer that a repeat would not change.
func askToJoin(ctx context.Context, addresses []string, token identity.Token, req *joinv1.JoinRequest) (*joinv1.Certificate, error) {
	for try, began := 0, time.Now(); ; try++ {
		address := addresses[try%len(addresses)]
		bounded, cancel := context.WithTimeout(ctx, 15*time.Second)
		answer, err := joinv1connect.NewJoinServiceClient(rpc.Client(address, token.TLS()), rpc.BaseURL).Join(bounded, req)
		cancel()
		code := connect.CodeOf(err)
		switch {
		case err == nil:
			return answer, nil
		case errors.Is(err, identity.ErrOtherCell):
			return nil, fmt.Errorf("--api %s was not sent the token: %s", address, answerOf(err))
		case connect.IsWireError(err) && code != connect.CodeUnavailable && code != connect.CodeDeadlineExceeded:
			return nil, errors.New(answerOf(err))
		case time.Since(began) > joinPatience || pace.Pause(ctx, time.Second/time.Duration(len(addresses))) != nil:
			return nil, fmt.Errorf("could not join at %s; the same command can be run again: %s", address, answerOf(err))
		case try < len(addresses):
			fmt.Fprintf(os.Stderr, "%s: %s; trying for up to %v\n", address, answerOf(err), joinPatience)
		}
	}
}
