package cli

import (
	"errors"
	"net/http"
	"os"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/spf13/cobra"

	"github.com/glovebox-dev/glovebox/internal/mcpbridge"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// bridgePatience outlasts a restart of the tool layer, and is well within a client's own timeout.
const bridgePatience = 15 * time.Second

// mcpSettings are what a client may choose for all of its calls.
type mcpSettings struct {
	task string
	wait time.Duration
}

func (s *mcpSettings) addFlags(cmd *cobra.Command) {
	cmd.Flags().StringVar(&s.task, "task", "", "put the calls in the task with this id or `NAME` (default the key's standing task)")
	cmd.Flags().DurationVar(&s.wait, "wait", 20*time.Second, "how long a call waits for an approver before it returns approval_pending")
	completeFlag(cmd, "task", cobra.NoFileCompletions)
	completeFlag(cmd, "wait", cobra.NoFileCompletions)
}

// chosen returns the settings that were given, as headers and as flags.
func (s *mcpSettings) chosen(cmd *cobra.Command) (headers map[string]string, flags []string, err error) {
	headers = map[string]string{}
	if cmd.Flags().Changed("task") {
		if s.task == "" || utf8.RuneCountInString(s.task) > 200 || strings.ContainsFunc(s.task, unicode.IsControl) {
			return nil, nil, usagef("--task must be one line of 1 to 200 characters")
		}
		headers["Glovebox-Task"], flags = s.task, append(flags, "--task="+s.task)
	}
	if cmd.Flags().Changed("wait") {
		if s.wait < 0 || s.wait > 15*time.Minute {
			return nil, nil, usagef("--wait must be from 0s to 15m")
		}
		headers["Glovebox-Wait"], flags = s.wait.String(), append(flags, "--wait="+s.wait.String())
	}
	return headers, flags, nil
}

func mcpCommand() *cobra.Command {
	var settings mcpSettings
	cmd := group("mcp", "Serve a key's packs to an MCP client, on standard input and output", mcpConfigCommand())
	cmd.Long = `Serve a key's packs to an MCP client, on standard input and output.

It needs GLOVEBOX_TOOLS_URL and GLOVEBOX_KEY, and never takes the local instance's
admin key. "glovebox mcp config --stdio" makes a key and prints a client's settings.`
	settings.addFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return unknownCommand(cmd, args[0])
		}
		headers, _, err := settings.chosen(cmd)
		if err != nil {
			return err
		}
		address, key := strings.TrimRight(strings.TrimSpace(os.Getenv("GLOVEBOX_TOOLS_URL")), "/"), strings.TrimSpace(os.Getenv("GLOVEBOX_KEY"))
		if address == "" || key == "" {
			return errors.New("set GLOVEBOX_TOOLS_URL and GLOVEBOX_KEY, since an agent is never given the local admin key; `glovebox mcp config --stdio` prints both")
		}
		tools, err := glovebox.NewTools(glovebox.Options{URL: address, Key: key})
		if err != nil {
			return err
		}
		header := http.Header{"Authorization": {"Bearer " + key}}
		for name, value := range headers {
			header.Set(name, value)
		}
		return mcpbridge.Run(cmd.Context(), &mcp.StdioTransport{}, mcpbridge.Config{
			URL: strings.TrimSuffix(tools.URL(), "/mcp") + "/mcp", Header: header, Patience: bridgePatience,
			Warn: func(message string) { warn(cmd, "%s", message) },
		})
	}
	return cmd
}

func mcpConfigCommand() *cobra.Command {
	var settings mcpSettings
	var stdio bool
	request := &gloveboxv1.CreateKeyRequest{Role: "agent"}
	cmd := leaf("config", "Make an agent key, and print an MCP client's settings", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		headers, flags, err := settings.chosen(cmd)
		if err != nil {
			return err
		}
		tools, err := glovebox.NewTools(glovebox.Options{})
		if err != nil {
			return err
		}
		program, err := os.Executable()
		if err != nil {
			return err
		}
		made, err := client.CreateKey(cmd.Context(), request)
		if err != nil {
			return err
		}
		headers["Authorization"] = "Bearer " + made.GetKey()
		named := func(server map[string]any) any {
			return map[string]any{"mcpServers": map[string]any{"glovebox": server}}
		}
		overHTTP := named(map[string]any{"type": "http", "url": tools.URL() + "/mcp", "headers": headers})
		overStdio := named(map[string]any{
			"command": program, "args": append([]string{"mcp"}, flags...),
			"env": map[string]string{"GLOVEBOX_TOOLS_URL": tools.URL(), "GLOVEBOX_KEY": made.GetKey()},
		})
		if wantsJSON(cmd) {
			return printJSON(cmd, map[string]any{"id": made.GetId(), "key": made.GetKey(), "url": tools.URL() + "/mcp", "http": overHTTP, "stdio": overStdio})
		}
		defer warn(cmd, "store these settings now: their key cannot be shown again, and `glovebox key revoke %s` ends it", made.GetId())
		if stdio {
			return printJSON(cmd, overStdio)
		}
		return printJSON(cmd, overHTTP)
	})
	cmd.Example = "  glovebox mcp config > .mcp.json"
	cmd.Flags().BoolVar(&stdio, "stdio", false, "print the settings of a client that starts a program, in place of one that uses HTTP")
	cmd.Flags().StringVar(&request.Name, "name", "mcp", "a `NAME` to know the key by")
	completeFlag(cmd, "name", cobra.NoFileCompletions)
	settings.addFlags(cmd)
	tenantFlag(cmd, &request.Tenant)
	return cmd
}
