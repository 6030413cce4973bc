package e2b

import (
	"net/http"
	"slices"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
)

// lack is a feature of E2B's that has no translation.
type lack struct {
	// segments are those that mark its paths.
	segments         []string
	feature, instead string
}

func (l lack) err() error { return unsupported(l.feature, l.instead) }

var (
	noTemplates = lack{[]string{"templates", "default-templates"}, "E2B's template calls",
		"use `glovebox template build`, `import`, `list` and `delete`, and create a sandbox by the template's name"}
	noVolumes = lack{[]string{"volumes", "volumecontent"}, "E2B's volumes",
		"make one with `glovebox volume create`, mount it with `glovebox sandbox create`, and connect to that sandbox by its id"}
	noSecrets = lack{[]string{"secrets"}, "E2B's secrets, identity tokens and header transforms",
		"store a secret with `glovebox secret put`, and name its scope in the stored policy `e2b`"}
	noRetention = lack{[]string{"paused-retention"}, "a retention for one paused sandbox",
		"an operator sets it for all with --snapshot-ttl"}
	noMCP = lack{nil, "E2B's MCP gateway",
		"its own tools are served over MCP, and `glovebox mcp config` prints a client's settings"}
	noReboot = lack{nil, "a pause, resume or snapshot that drops the memory",
		"leave that option out, and end the processes that you do not want kept"}

	lacks = []lack{
		noTemplates, noVolumes, noSecrets, noRetention,
		{[]string{"logs", "record", "events"}, "E2B's logs and events", "use `glovebox audit list --sandbox ID`, or `glovebox webhook create`"},
		{[]string{"teams", "api-keys", "access-tokens"}, "E2B's teams and keys", "use `glovebox tenant`, `glovebox key` and `glovebox usage`"},
		{[]string{"nodes", "admin"}, "E2B's administration", "use `glovebox host list` and `glovebox tenant`"},
	}
)

// unrouted refuses a call that the control plane does not have.
func unrouted(_ http.ResponseWriter, r *http.Request) error {
	for segment := range strings.SplitSeq(r.URL.Path, "/") {
		if at := slices.IndexFunc(lacks, func(l lack) bool { return slices.Contains(l.segments, segment) }); at >= 0 {
			return lacks[at].err()
		}
	}
	// Not 404, which clients take for a sandbox that is gone.
	return fault.New(connect.CodeUnimplemented, "Glovebox does not support E2B's %.16s %.200q; its own API is under /v1, and /openapi.yaml lists the routes",
		r.Method, strings.TrimPrefix(r.URL.Path, controlPrefix))
}
