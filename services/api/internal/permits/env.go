package permits

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"github.com/glovebox-dev/glovebox/internal/token"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// Env returns the variables to start a command with: those asked for, over
// the presets' and under the tokens. Each command gets them anew, so they
// follow a policy that changes.
//
// It cannot fail, since the run is already committed. Variables carry no
// authority, and egress refuses a sandbox for whatever leaves them out here.
func (s *Service) Env(ctx context.Context, sandbox db.Sandbox, policyText string, asked map[string]string) map[string]string {
	if policyText == "" {
		return asked
	}
	parsed, err := s.Parse(policyText)
	if err != nil {
		slog.Warn("a command starts without its policy's variables", "sandbox", sandbox.ID, "error", err)
		return asked
	}
	presets, err := s.presets(ctx, sandbox.HostID, parsed)
	if err != nil {
		slog.Warn("a command starts without its presets' variables", "sandbox", sandbox.ID, "error", err)
	}
	env := map[string]string{}
	for _, preset := range presets {
		maps.Copy(env, preset.Env)
	}
	maps.DeleteFunc(env, func(name, _ string) bool { return slices.Contains(sandbox.EnvNames, name) })
	maps.Copy(env, asked)
	for _, credential := range parsed.Credentials() {
		if credential.Env != "" {
			env[credential.Env] = token.For(sandbox.ID, credential.Scope)
		}
	}
	return env
}
