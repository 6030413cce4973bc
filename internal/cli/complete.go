package cli

import (
	"context"
	"iter"
	"path"
	"strings"
	"time"
	"unicode"

	"github.com/spf13/cobra"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// A shell waits for its completions, so they come quickly or not at all.
const (
	completionPatience = 2 * time.Second
	maxCompletions     = 300
)

var (
	sandboxIDs = fromAPI(func(ctx context.Context, client *glovebox.Client) []string {
		return choices(client.ListSandboxes(ctx, glovebox.SandboxFilter{}), func(s *sandboxInfo) (string, string) {
			return s.GetId(), s.GetTemplate() + ", made " + formatTime(s.GetCreatedAt())
		})
	})
	runIDs = fromAPI(func(ctx context.Context, client *glovebox.Client) []string {
		return choices(client.ListRuns(ctx, glovebox.RunFilter{}), func(r *glovebox.Run) (string, string) {
			return r.GetId(), r.GetState()
		})
	})
	taskIDs = fromAPI(func(ctx context.Context, client *glovebox.Client) []string {
		return choices(client.ListTasks(ctx), func(t *task) (string, string) { return t.GetId(), t.GetState() })
	})
	keyIDs = fromAPI(func(ctx context.Context, client *glovebox.Client) []string {
		return choices(client.ListKeys(ctx, ""), func(k *key) (string, string) { return k.GetId(), k.GetRole() })
	})
	memberIDs = fromAPI(func(ctx context.Context, client *glovebox.Client) []string {
		return choices(client.ListMembers(ctx), func(m *member) (string, string) { return m.GetId(), m.GetOwner() })
	})
	groupNames = fromAPI(func(ctx context.Context, client *glovebox.Client) (names []string) {
		groups, _ := client.Members.ListGroups(ctx, &gloveboxv1.ListGroupsRequest{}) // Without them there is nothing to offer.
		for _, group := range groups.GetItems() {
			names = append(names, escape(group.GetName())+"\t"+group.GetRole())
		}
		return names
	})
	tenantNames = fromAPI(func(ctx context.Context, client *glovebox.Client) []string {
		return choices(client.ListTenants(ctx), func(t *tenant) (string, string) { return t.GetName(), "tenant" })
	})
	policyNames = fromAPI(func(ctx context.Context, client *glovebox.Client) []string {
		return choices(client.ListPolicies(ctx), func(p *namedPolicy) (string, string) { return p.GetName(), "policy" })
	})
	inputIDs = fromAPI(func(ctx context.Context, client *glovebox.Client) []string {
		return choices(client.ListInputs(ctx), func(in *storedInput) (string, string) { return in.GetId(), in.GetLabel() })
	})
	hostIDs = fromAPI(func(ctx context.Context, client *glovebox.Client) (ids []string) {
		hosts, _ := client.Fleet.ListHosts(ctx, &gloveboxv1.ListHostsRequest{})
		for _, h := range append(hosts.GetItems(), hosts.GetDown()...) {
			ids = append(ids, h.GetId())
		}
		return ids
	})
	templateNames = fromAPI(func(ctx context.Context, client *glovebox.Client) (names []string) {
		templates, _ := client.Templates.ListTemplates(ctx, &gloveboxv1.ListTemplatesRequest{})
		for _, t := range templates.GetItems() {
			names = append(names, t.GetName())
		}
		return names
	})
)

// prepareCompletion lets cobra see the flags after the id in `sandbox exec ID --user`, which exec parses by itself.
func prepareCompletion(cmd *cobra.Command, _ []string) {
	if cmd.Name() != cobra.ShellCompRequestCmd {
		return
	}
	if exec, _, err := cmd.Root().Find([]string{"sandbox", "exec"}); err == nil {
		exec.Flags().SetInterspersed(true)
	}
}

func completeFlag(cmd *cobra.Command, name string, complete cobra.CompletionFunc) {
	if err := cmd.RegisterFlagCompletionFunc(name, complete); err != nil {
		panic(err)
	}
}

func oneOf(values ...string) cobra.CompletionFunc {
	return cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)
}

func localFiles(*cobra.Command, []string, string) ([]string, cobra.ShellCompDirective) {
	return nil, cobra.ShellCompDirectiveDefault
}

// fromAPI offers nothing when the API cannot be asked.
func fromAPI(ask func(context.Context, *glovebox.Client) []string) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) ([]string, cobra.ShellCompDirective) {
		client, err := glovebox.New(glovebox.Options{RetryFor: -1})
		if err != nil {
			return nil, cobra.ShellCompDirectiveNoFileComp
		}
		return offer(cmd, prefix, func(ctx context.Context) []string { return ask(ctx, client) })
	}
}

func offer(cmd *cobra.Command, prefix string, ask func(context.Context) []string) (matches []string, _ cobra.ShellCompDirective) {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
	defer cancel()
	for _, choice := range ask(ctx) {
		if strings.HasPrefix(choice, prefix) {
			matches = append(matches, choice)
		}
	}
	return matches, cobra.ShellCompDirectiveNoFileComp
}

func choices[Item any](items iter.Seq2[Item, error], describe func(Item) (value, description string)) (all []string) {
	for item, err := range limit(items, maxCompletions) {
		if err != nil {
			break
		}
		if value, description := describe(item); plainWord(value) {
			all = append(all, cobra.CompletionWithDesc(value, description))
		}
	}
	return all
}

// plainWord reports whether a shell takes word literally. Some completion
// scripts expand what they are offered, and a sandbox chooses its file names.
func plainWord(word string) bool {
	return !strings.ContainsFunc(word, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsDigit(r) && !strings.ContainsRune("._-+/:@,", r)
	})
}

// sandboxPaths completes a path in the sandbox that the first operand names.
func sandboxPaths(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	return completePath(cmd, args[0], "", prefix)
}

// places completes a side of cp: ID:PATH, an id, or else a local file.
func places(cmd *cobra.Command, args []string, prefix string) ([]string, cobra.ShellCompDirective) {
	if id := parsePlace(prefix).sandbox; id != "" {
		return completePath(cmd, id, id+":", strings.TrimPrefix(prefix, id+":"))
	}
	if prefix == "" && (len(args) == 0 || parsePlace(args[0]).sandbox != "") {
		return nil, cobra.ShellCompDirectiveDefault
	}
	ids, _ := sandboxIDs(cmd, args, prefix)
	if len(ids) == 0 {
		return nil, cobra.ShellCompDirectiveDefault
	}
	for i, id := range ids {
		ids[i] = strings.Replace(id, "\t", ":\t", 1)
	}
	return ids, cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
}

func completePath(cmd *cobra.Command, id, lead, prefix string) ([]string, cobra.ShellCompDirective) {
	folder, _ := path.Split(prefix)
	matches, directive := fromAPI(func(ctx context.Context, client *glovebox.Client) []string {
		return choices(client.Sandbox(id).List(ctx, path.Clean(folder)), func(f *fileInfo) (string, string) {
			if f.GetType() == "folder" {
				return lead + folder + f.GetName() + "/", "folder"
			}
			return lead + folder + f.GetName(), "file"
		})
	})(cmd, nil, lead+prefix)
	if len(matches) == 1 && strings.HasSuffix(matches[0], "\tfolder") {
		directive |= cobra.ShellCompDirectiveNoSpace
	}
	return matches, directive
}
