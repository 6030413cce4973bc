package cli

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/phrase"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// interpreterTemplate is the one that E2B's code interpreter gets.
const interpreterTemplate = "data"

func e2bCommand() *cobra.Command {
	env := leaf("env", "Print the three variables that lead E2B's clients here, with your key", nil, func(cmd *cobra.Command, client *glovebox.Client, _ []string) error {
		site, err := client.Ports.GetPreviewSite(cmd.Context(), &gloveboxv1.GetPreviewSiteRequest{})
		if err != nil {
			return err
		}
		key := client.Key()
		if digits, ok := strings.CutPrefix(key, "gbx_"); ok {
			key = "e2b_" + digits
		}
		if beginBuild(cmd.Context(), client, interpreterTemplate) {
			cmd.PrintErrf("The code interpreter's template `%s` is being built, which takes about a minute, once.\n", interpreterTemplate)
		}
		api, sandboxes := client.URL()+"/e2b", site.GetUrl()
		if wantsJSON(cmd) {
			return printJSON(cmd, map[string]string{"E2B_API_URL": api, "E2B_SANDBOX_URL": sandboxes, "E2B_API_KEY": key})
		}
		_, err = fmt.Fprintf(cmd.OutOrStdout(), "E2B_API_URL=%s\nE2B_SANDBOX_URL=%s\nE2B_API_KEY=%s\n", api, sandboxes, key)
		return err
	})
	return group("e2b", "Use E2B's clients with this instance", env)
}

// beginBuild reports whether a host is now building a built-in template that none had.
// It asks for a sandbox, which any runner may do. If that fails, the first real one begins the build.
func beginBuild(ctx context.Context, client *glovebox.Client, name string) bool {
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	template, err := client.Templates.GetTemplate(ctx, &gloveboxv1.GetTemplateRequest{Name: name})
	if err != nil || template.GetDigest() != "" {
		return false
	}
	_, err = client.Sandboxes.CreateSandbox(ctx, &gloveboxv1.CreateSandboxRequest{Template: name, Ttl: durationpb.New(time.Second)})
	return err != nil && strings.Contains(err.Error(), phrase.StillBuilding)
}
