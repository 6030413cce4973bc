package supervisor

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"log/slog"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/serve"
	"github.com/glovebox-dev/glovebox/services/tools"
)

// toolsPortFile keeps a port that nobody chose, so that MCP clients' settings outlast a restart.
const toolsPortFile = "tools.port"

// listenTools opens the tool layer's port. Only an address that the operator gave can fail for being taken.
func (s *supervisor) listenTools(api *publicPort) (port *publicPort, err error) {
	if s.toolsListen != "" {
		if port, err = s.listenPublic(s.toolsListen); err != nil {
			return nil, errors.New(strings.ReplaceAll(err.Error(), "--listen", "--tools-listen"))
		}
		return port, nil
	}
	if s.listen == serve.DefaultListen {
		if port, err = s.listenPublic(serve.DefaultToolsListen); err == nil {
			return port, nil
		}
		slog.Warn("the tool layer's usual port is taken, so it gets another; --tools-listen chooses one", "address", serve.DefaultToolsListen)
	}
	// A certificate's name leads to the API's address.
	host := "127.0.0.1"
	if given, _, err := net.SplitHostPort(s.listen); err == nil && api.certificate != nil {
		host = given
	}
	path := s.home.DataPath(toolsPortFile)
	if last, err := os.ReadFile(path); err == nil {
		if port, err := s.listenPublic(net.JoinHostPort(host, strings.TrimSpace(string(last)))); err == nil {
			return port, nil
		}
	}
	if port, err = s.listenPublic(net.JoinHostPort(host, "0")); err != nil {
		return nil, err
	}
	return port, writePrivate(path, fmt.Sprintln(port.local.Port), account{})
}

// toolsTokenFlag gives the API the hash of the token, which lasts as long as this supervisor.
func (s *supervisor) toolsTokenFlag() string {
	hash := sha256.Sum256([]byte(s.toolsToken))
	return "--tools-token-sha256=" + hex.EncodeToString(hash[:])
}

func (s *supervisor) startTools(ctx context.Context, port, api *publicPort, databaseURL string) error {
	storeEnv := inherited(serve.ToolsStoreEnvs...)
	if s.tools.NeedsKey() {
		key, err := s.storedKey(toolsKeyFile)
		if err != nil {
			return err
		}
		storeEnv = append(storeEnv, serve.ToolsSecretKeyEnv+"="+key)
	}
	args := slices.Concat(changedFlags(s.toolsFlags, ""), changedFlags(s.outboundFlags, ""))
	for _, name := range serve.ToolsSharedFlags {
		switch flag := s.apiFlags.Lookup(name); {
		case !flag.Changed:
		case s.tools.UsesVault() || !strings.HasPrefix(name, "vault-"):
			args = append(args, "--"+name+"="+flag.Value.String())
		case name == "vault-address":
			slog.Warn("the tool layer has no login for Vault, so it keeps connector credentials in its embedded store; --tools-vault-role-id-file and --tools-vault-secret-id-file give it one")
		}
	}
	child := service{
		name: "tools", listener: port.socket, patience: tools.DrainFor + servicePatience,
		args: append(args, "--api-url="+api.localURL(), "--run-as="+strconv.Itoa(toolsID), "--run-in-group="+strconv.Itoa(databaseGroup)),
		env:  append(slices.Concat(outboundEnv(), storeEnv), serve.DatabaseURLEnv+"="+databaseURL, serve.ToolsTokenEnv+"="+s.toolsToken),
	}
	return s.supervise(ctx, &keeper{name: child.name, start: func(ctx context.Context) (running, error) {
		return s.spawn(ctx, child)
	}})
}
