package cli

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
)

// termFlags has the flag for each field of an approval's terms.
var termFlags = []struct {
	flag  string
	field protoreflect.Name
}{{"key", "key_ids"}, {"isolation", "isolation"}, {"host", "hosts"}, {"secret", "secrets"}, {"token-scope", "token_scope"}, {"accept", "accepts"}}

func formatTerms(terms *glovebox.Terms) string {
	var parts []string
	for i, values := range [][]string{
		terms.GetKeyIds(), {terms.GetIsolation()}, terms.GetHosts(), terms.GetSecrets(), {terms.GetTokenScope()}, terms.GetAccepts(),
	} {
		if text := strings.Join(values, ","); text != "" {
			parts = append(parts, termFlags[i].flag+"="+text)
		}
	}
	return strings.Join(parts, " ")
}

// termChanges are the terms on a command line.
type termChanges struct {
	cmd   *cobra.Command
	given *glovebox.Terms
	reset bool
}

func addTermFlags(cmd *cobra.Command) *termChanges {
	c, flags := &termChanges{cmd: cmd, given: &glovebox.Terms{}}, cmd.Flags()
	flags.StringSliceVar(&c.given.KeyIds, "key", nil, "only the key with this `ID` may call it; repeat for more")
	completeFlag(cmd, "key", keyIDs)
	choiceFlag(cmd, &c.given.Isolation, "isolation", "run it behind process, gvisor or microvm, whatever its manifest says", []string{"process", "gvisor", "microvm"})
	flags.StringSliceVar(&c.given.Hosts, "host", nil, "a `HOST` or *.SUFFIX, for a pack whose reach an admin sets or extends; repeat for more")
	flags.StringSliceVar(&c.given.Secrets, "secret", nil, "the `NAME` of a connector credential that http.request may send; repeat for more")
	flags.StringVar(&c.given.TokenScope, "token-scope", "", "have egress add the sandbox layer's secret of this `SCOPE` to its sandbox's requests")
	flags.StringSliceVar(&c.given.Accepts, "accept", nil, "a `LABEL` under which it still reaches its hosts; repeat for more")
	flags.BoolVar(&c.reset, "reset-terms", false, "keep no term of an earlier approval")
	return c
}

// check refuses a flag that an unset shell variable has emptied, which would widen an approval.
func (c *termChanges) check() error {
	given := c.given.ProtoReflect()
	for _, term := range termFlags {
		if c.cmd.Flags().Changed(term.flag) && !given.Has(given.Descriptor().Fields().ByName(term.field)) {
			return usagef(`--%s cannot be ""; give a value, or drop earlier terms with --reset-terms`, term.flag)
		}
	}
	return nil
}

// requests gives each pack its earlier terms with the given ones in their place, less those that mean nothing for it.
// A given term that fits none of the packs goes to all, so that the tool layer says why.
func (c *termChanges) requests(packs []*packInfo) (requests []*toolsv1.ApprovePackRequest) {
	given := c.given.ProtoReflect()
	for _, p := range packs {
		terms := &glovebox.Terms{}
		if !c.reset {
			proto.Merge(terms, p.GetApproval().GetTerms())
		}
		for _, term := range termFlags {
			takes := func(p *packInfo) bool { return slices.Contains(p.GetTakes(), string(term.field)) }
			switch field := given.Descriptor().Fields().ByName(term.field); {
			case given.Has(field) && (takes(p) || !slices.ContainsFunc(packs, takes)):
				terms.ProtoReflect().Set(field, given.Get(field))
			case !takes(p):
				terms.ProtoReflect().Clear(field)
			}
		}
		requests = append(requests, &toolsv1.ApprovePackRequest{Name: p.GetName(), Digest: p.GetDigest(), Terms: terms})
	}
	return requests
}

// approve tries every one of the packs, each at the version given, and prints those that were approved.
func (c *termChanges) approve(tools *glovebox.Tools, packs []*packInfo) error {
	var approved []*packInfo
	var failures []error
	for _, request := range c.requests(packs) {
		if p, err := tools.Packs.ApprovePack(c.cmd.Context(), request); err != nil {
			failures = append(failures, fmt.Errorf("%s was not approved: %w", request.Name, err))
		} else {
			approved = append(approved, p)
		}
	}
	if len(approved) > 0 {
		failures = append(failures, packView.printItems(c.cmd, approved))
	}
	return errors.Join(failures...)
}

func packApproveCommand() *cobra.Command {
	var changes *termChanges
	var family, digest string
	cmd := &cobra.Command{
		Use:   "approve NAME...",
		Short: "Let keys call the newest version of packs",
		Long: `Let keys call the newest version of packs. A later version needs a new approval.

Terms that are not given stay as an earlier approval had them. Of several packs,
each gets the terms that mean something for it.`,
		Example:           "  glovebox pack approve http.request --host api.shop.example --secret shop\n  glovebox pack approve --family code --isolation process",
		ValidArgsFunction: packNames,
		Args: func(cmd *cobra.Command, args []string) error {
			switch {
			case len(args) == 0 && !cmd.Flags().Changed("family"):
				return usagef("NAME or --family is missing")
			case slices.Contains(args, ""):
				return usagef("NAME is empty")
			case digest != "" && (len(args) != 1 || family != ""):
				return usagef("--digest is that of one pack, so name only that")
			}
			return cmp.Or(refuseEmpty(cmd, "family", "digest"), changes.check())
		},
	}
	cmd.RunE = toolsAction(func(cmd *cobra.Command, tools *glovebox.Tools, names []string) error {
		if family != "" {
			members, err := familyMembers(cmd, tools, family)
			if err != nil {
				return err
			}
			names = append(names, members...)
		}
		var packs []*packInfo
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			p, err := tools.Packs.GetPack(cmd.Context(), &toolsv1.GetPackRequest{Name: name, Newest: true})
			if err != nil {
				return err
			}
			p.Digest = cmp.Or(digest, p.Digest)
			packs = append(packs, p)
		}
		return changes.approve(tools, packs)
	}).run
	cmd.Flags().StringVar(&family, "family", "", "every pack of the `FAMILY`")
	cmd.Flags().StringVar(&digest, "digest", "", "refuse unless the newest version has this `DIGEST`")
	changes = addTermFlags(cmd)
	return cmd
}

func familyMembers(cmd *cobra.Command, tools *glovebox.Tools, family string) (names []string, _ error) {
	for p, err := range tools.ListPacks(cmd.Context(), glovebox.PackFilter{All: true}) {
		if err != nil {
			return nil, err
		}
		if p.GetFamily() == family {
			names = append(names, p.GetName())
		}
	}
	if names == nil {
		return nil, fmt.Errorf("no pack has the family %q; `glovebox pack list --all` shows each one's", family)
	}
	return names, nil
}
