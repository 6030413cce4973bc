package registry

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/pack"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
	"github.com/glovebox-dev/glovebox/services/tools/internal/callers"
	"github.com/glovebox-dev/glovebox/services/tools/internal/credentials"
)

// maxHostsBytes is what one detail of an audit entry holds.
const maxHostsBytes = 8192

var (
	// isolations runs from the weakest boundary to the strongest.
	isolations = []string{"process", "gvisor", "microvm"}
	labelName  = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9_.:-]{0,63}$`)
)

// takesHosts reports whether the pack's requests go wherever an admin allows.
func takesHosts(p *pack.Pack) bool { return p.HTTP != nil && p.HTTP.AnyHost() }

// needsNoTerms reports whether a pack is of use without a secret or hosts from an admin.
func needsNoTerms(p *pack.Pack) bool { return len(p.Secrets()) == 0 && !takesHosts(p) }

// hasNetwork reports whether the pack has a sandbox that may reach any host.
func hasNetwork(p *pack.Pack) bool {
	var policy struct{ Egress map[string]json.RawMessage }
	return p.Target != nil || json.Unmarshal(p.Policy, &policy) == nil && len(policy.Egress) > 0
}

// settleTerms returns terms in normal form, unless they are malformed or would mean nothing for the pack.
func settleTerms(ctx context.Context, admin *call.Caller, p *pack.Pack, given *toolsv1.Terms) (*toolsv1.Terms, error) {
	terms, err := normalTerms(given)
	if err != nil {
		return nil, err
	}
	if err := checkFit(p, terms); err != nil {
		return nil, err
	}
	if err := checkKeys(ctx, admin, terms.KeyIds); err != nil {
		return nil, err
	}
	trust := p.Trust
	if terms.Isolation != "" {
		if trust != "read-only" {
			trust = ""
		}
		tenant, err := admin.API.Tenants.GetTenant(ctx, &v1.GetTenantRequest{Name: admin.Tenant})
		if err != nil {
			return nil, callers.Relay(err)
		}
		if floor := tenant.Settings.GetMinIsolation(); slices.Index(isolations, terms.Isolation) < slices.Index(isolations, floor) {
			return nil, fault.Invalid("terms.isolation", "%s is below the tenant's floor, %s, which only an operator lowers", terms.Isolation, floor)
		}
	}
	return terms, checkPolicy(ctx, admin, p, trust)
}

func normalTerms(given *toolsv1.Terms) (terms *toolsv1.Terms, err error) {
	set := func(items []string) []string { return slices.Compact(slices.Sorted(slices.Values(items))) }
	terms = &toolsv1.Terms{
		KeyIds: set(given.GetKeyIds()), Isolation: given.GetIsolation(), Secrets: set(given.GetSecrets()),
		TokenScope: given.GetTokenScope(), Accepts: slices.Clone(given.GetAccepts()),
	}
	for i, label := range terms.Accepts {
		terms.Accepts[i] = strings.ToLower(label)
	}
	terms.Accepts = set(terms.Accepts)
	if terms.Hosts, err = credentials.NormalHosts("terms.hosts", given.GetHosts()); err != nil {
		return nil, err
	}
	switch {
	case len(strings.Join(terms.Hosts, ",")) > maxHostsBytes:
		return nil, fault.Invalid("terms.hosts", "they may have %d bytes in all", maxHostsBytes)
	case slices.ContainsFunc(terms.Secrets, func(name string) bool { return !credentials.ValidName(name) }):
		return nil, fault.Invalid("terms.secrets", "each must be the name of a connector credential")
	case terms.TokenScope != "" && !credentials.ValidScope(terms.TokenScope):
		return nil, fault.Invalid("terms.token_scope", "write letters, digits and any of _.:/- such as repo:write")
	case slices.ContainsFunc(terms.Accepts, func(label string) bool { return !labelName.MatchString(label) }):
		return nil, fault.Invalid("terms.accepts", "each must be a label, such as pii")
	}
	return terms, nil
}

// fits has each field of the terms that means something only for some packs, and what the others are.
var fits = []struct {
	field  protoreflect.Name
	takes  func(*pack.Pack) bool
	others string
}{
	{"isolation", func(p *pack.Pack) bool { return p.HTTP == nil }, "is a request by the tool layer, and has no sandbox"},
	{"hosts", func(p *pack.Pack) bool { return takesHosts(p) || p.Target != nil }, "reaches only what its manifest says"},
	{"secrets", takesHosts, "sends no connector credential but those that its manifest names"},
	{"token_scope", hasNetwork, "has no sandbox with a network"},
	{"accepts", func(p *pack.Pack) bool { return p.HTTP != nil || hasNetwork(p) }, "reaches no host, so no label stops it"},
}

// Takes returns the fields of the terms that mean something for a pack.
func Takes(p *pack.Pack) []string {
	fields := []string{"key_ids"}
	for _, fit := range fits {
		if fit.takes(p) {
			fields = append(fields, string(fit.field))
		}
	}
	return fields
}

// checkFit refuses a term that would do nothing, since the admin believes that it does.
func checkFit(p *pack.Pack, terms *toolsv1.Terms) error {
	given := terms.ProtoReflect()
	for _, fit := range fits {
		if given.Has(given.Descriptor().Fields().ByName(fit.field)) && !fit.takes(p) {
			return fault.Invalid("terms."+string(fit.field), "%s %s", p.Name, fit.others)
		}
	}
	if len(terms.Hosts) == 0 && takesHosts(p) {
		return fault.Invalid("terms.hosts", "%s reaches only the hosts that its approval names; name at least one", p.Name)
	}
	return nil
}

func checkKeys(ctx context.Context, admin *call.Caller, ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	missing := slices.Clone(ids)
	for key, err := range admin.API.ListKeys(ctx, "") {
		if err != nil {
			return callers.Relay(err)
		}
		if key.RevokedAt != nil {
			continue
		}
		if i := slices.Index(missing, key.Id); i >= 0 && !callers.Calls(key.Role) {
			return fault.Invalid("terms.key_ids", "key %s has the role %s, which calls no pack", key.Id, key.Role)
		} else if i >= 0 {
			missing = slices.Delete(missing, i, i+1)
		}
		if len(missing) == 0 {
			return nil
		}
	}
	// It is not quoted, since it may be a key in place of its id.
	return fault.Invalid("terms.key_ids", "%d of %d are not ids of this tenant's live keys; `glovebox key list` shows those", len(missing), len(ids))
}

// checkPolicy has the API judge the pack's policy, also against the tenant's ceiling.
func checkPolicy(ctx context.Context, admin *call.Caller, p *pack.Pack, trust string) error {
	if len(p.Policy) == 0 {
		return nil
	}
	report, err := admin.API.Policies.CheckPolicy(ctx, &v1.CheckPolicyRequest{Policy: string(p.Policy), Trust: trust})
	if err != nil {
		return callers.Relay(err)
	}
	var faults []string
	for _, f := range report.Faults {
		// Its line is one of the JSON, which nobody wrote.
		faults = append(faults, strings.TrimPrefix(fmt.Sprintf("%s: %s", f.Key, f.Message), ": "))
	}
	if len(faults) > 0 {
		return fault.Invalid("the policy of "+p.Name, "%s", strings.Join(faults, "; "))
	}
	return nil
}

// describe is the details of a change in the audit log. terms may be nil.
func describe(name string, v Version, terms *toolsv1.Terms) map[string]string {
	details := map[string]string{
		"pack": name, "digest": v.Digest, "isolation": terms.GetIsolation(), "key_ids": strings.Join(terms.GetKeyIds(), ","),
		"hosts": strings.Join(terms.GetHosts(), ","), "token_scope": terms.GetTokenScope(), "accepts": strings.Join(terms.GetAccepts(), ","),
	}
	if p := v.Pack; p != nil {
		details["version"], details["risk"], details["trust"] = p.Version, p.Risk, p.Trust
		details["secrets"] = strings.Join(slices.Concat(p.Secrets(), terms.GetSecrets()), ",")
	}
	return details
}
