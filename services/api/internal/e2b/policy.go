package e2b

import (
	"context"
	"encoding/json"
	"maps"
	"slices"
	"strings"

	"connectrpc.com/connect"
	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/policy"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// storedPolicy is the name under which an admin says what E2B's sandboxes get.
const storedPolicy = "e2b"

const whyWithheld = "the open internet needs a ceiling with `default: public`, or a stored policy `e2b` that fits the ceiling"

// draft is a policy, or a part of one, as JSON has it. Its keys are in lower case.
type draft = map[string]any

var policyKind = document.Kind{Noun: "policy", MaxBytes: policy.MaxBytes, MaxDepth: 32}

// readDraft reads a policy that the API has accepted.
func readDraft(text string) (draft, error) {
	root, problem := policyKind.Read(text)
	if problem != nil {
		return nil, fault.Precondition("a policy cannot be read: %v", problem)
	}
	return section(plain(root)), nil
}

func plain(n *yaml.Node) any {
	switch n.Kind {
	case yaml.MappingNode:
		out := draft{}
		for key, value := range document.Pairs(n) {
			out[strings.ToLower(strings.TrimSpace(key.Value))] = plain(value)
		}
		return out
	case yaml.SequenceNode:
		out := make([]any, len(n.Content))
		for i, item := range n.Content {
			out[i] = plain(item)
		}
		return out
	}
	return document.Scalar(n)
}

// section returns a copy of a mapping that may be missing.
func section(value any) draft {
	out := draft{}
	if found, ok := value.(draft); ok {
		maps.Copy(out, found)
	}
	return out
}

// entries returns a copy of a list that may be missing, or be a lone entry.
func entries(value any) []any {
	if list, ok := value.([]any); ok || value == nil {
		return slices.Clone(list)
	}
	return []any{value}
}

// newPolicy returns the policy of a sandbox that starts from a template.
func (a *Adapter) newPolicy(ctx context.Context, asked *egress) (string, error) {
	stored, err := a.storedDraft(ctx)
	if err != nil {
		return "", err
	}
	base := section(stored)
	files := section(base["files"])
	if files["root"] == nil {
		files["root"] = "scratch"
	}
	base["files"] = files
	return a.choosePolicy(ctx, base, stored, asked)
}

// policyLike returns a task's policy with another egress.
func (a *Adapter) policyLike(ctx context.Context, taskID string, asked *egress) (string, error) {
	task, err := a.api.Tasks.GetTask(ctx, &v1.GetTaskRequest{Id: taskID})
	if err != nil {
		return "", err
	}
	base, err := readDraft(task.Policy)
	if err != nil {
		return "", err
	}
	stored, err := a.storedDraft(ctx)
	if err != nil {
		return "", err
	}
	return a.choosePolicy(ctx, base, stored, asked)
}

// storedDraft is nil if no admin has stored one.
func (a *Adapter) storedDraft(ctx context.Context) (draft, error) {
	named, err := a.api.Policies.GetPolicy(ctx, &v1.GetPolicyRequest{Name: storedPolicy})
	if connect.CodeOf(err) == connect.CodeNotFound {
		return nil, nil
	}
	if err != nil {
		return nil, err
	}
	return readDraft(named.Policy)
}

// choosePolicy gives a request for the open internet no network if the caller may not have more.
// Hosts that were asked for by name lose plain HTTP then, and the rest is left for the API to refuse.
func (a *Adapter) choosePolicy(ctx context.Context, base, stored draft, asked *egress) (string, error) {
	wanted, err := asked.reach()
	if err != nil {
		return "", err
	}
	text, err := compose(base, stored, wanted)
	if err != nil || !wanted.open && len(wanted.allow) == 0 {
		return text, err
	}
	report, err := a.api.Policies.CheckPolicy(ctx, &v1.CheckPolicyRequest{Policy: text})
	if err == nil && len(report.Faults)+len(report.Warnings) == 0 {
		return text, nil
	}
	if err != nil && connect.CodeOf(err) != connect.CodeFailedPrecondition { // That is a preset which no host has.
		return "", err
	}
	if wanted.open {
		return compose(base, stored, reach{withheld: true})
	}
	wanted.tlsOnly = true
	return compose(base, stored, wanted)
}

// compose returns base with an egress. The stored policy says what the open internet is, and its denials always hold.
func compose(base, stored draft, wanted reach) (string, error) {
	out, granted, egress := section(base), section(stored["egress"]), draft{}
	switch {
	case !wanted.open:
		// With the stored rules go their scopes, which `risk` may name only beside them.
		out["risk"] = slices.DeleteFunc(entries(out["risk"]), func(entry any) bool {
			name, _ := entry.(string)
			return !slices.Contains(policy.Risks(), strings.ToLower(name))
		})
	case stored != nil:
		egress = granted
	default:
		egress["default"] = "public"
	}
	allow, deny := entries(egress["allow"]), entries(granted["deny"])
	tls := "optional"
	if wanted.tlsOnly {
		tls = "required"
	}
	for _, host := range wanted.allow {
		allow = append(allow, draft{"host": host, "tls": tls})
	}
	if wanted.withheld && len(deny) == 0 {
		deny = append(deny, draft{"host": "*", "reason": whyWithheld})
	}
	for _, host := range wanted.deny {
		deny = append(deny, draft{"host": host, "reason": "it is in the sandbox's denyOut"})
	}
	egress["allow"], egress["deny"] = allow, deny
	dropEmpty(egress, "allow", "deny")
	dropEmpty(out, "risk")
	out["egress"] = egress
	if len(egress) == 0 {
		delete(out, "egress")
	}
	text, err := json.Marshal(out)
	return string(text), err
}

func dropEmpty(d draft, lists ...string) {
	for _, key := range lists {
		if len(entries(d[key])) == 0 {
			delete(d, key)
		}
	}
}
