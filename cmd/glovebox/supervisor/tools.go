package supervisor

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"log/slog"
	"slices"
	"strconv"
	"strings"

	"github.com/glovebox-dev/glovebox/cmd/glovebox/serve"
	"github.com/glovebox-dev/glovebox/services/tools"
)

func (s *supervisor) toolsPort() *serve.SidePort {
	return &serve.SidePort{Flag: "--tools-listen", Given: s.toolsListen, Usual: serve.DefaultToolsListen, File: s.home.DataPath("tools.port")}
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
	args := slices.Concat(changedFlags(s.toolsFlags), changedFlags(s.outboundFlags))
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
		args: append(args, "--api-url="+api.localURL, "--run-as="+strconv.Itoa(toolsID), "--run-in-group="+strconv.Itoa(databaseGroup)),
		env:  append(slices.Concat(outboundEnv(), storeEnv), serve.DatabaseURLEnv+"="+databaseURL, serve.ToolsTokenEnv+"="+s.toolsToken),
	}
	return s.supervise(ctx, &keeper{name: child.name, start: func(ctx context.Context) (running, error) {
		return s.spawn(ctx, child)
	}})
}
