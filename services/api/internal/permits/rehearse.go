package permits

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/policy/target"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/admit"
	"github.com/glovebox-dev/glovebox/services/api/internal/auth"
	"github.com/glovebox-dev/glovebox/services/api/internal/rehearsal"
)

// CheckEgress says what egress would do with a request.
func (s *Service) CheckEgress(ctx context.Context, p *auth.Principal, req *v1.CheckEgressRequest) (*v1.EgressVerdict, error) {
	return inTurn(ctx, &s.turns, p.Tenant.Name, func(ctx context.Context) (*v1.EgressVerdict, error) { return s.checkEgress(ctx, p, req) })
}

func (s *Service) checkEgress(ctx context.Context, p *auth.Principal, req *v1.CheckEgressRequest) (*v1.EgressVerdict, error) {
	asked, err := target.Parse(req.Method, req.Url)
	if err != nil {
		return nil, fault.Invalid("url", "%v", err)
	}
	who, err := s.subject(ctx, p, req.TaskId, req.SandboxId)
	if err != nil {
		return nil, err
	}
	if req.Policy != nil || req.PolicyName != "" {
		// Under another key's ceiling, a policy could name secrets that the caller's own keeps from it.
		if err := who.mustOversee(p); err != nil {
			return nil, err
		}
		if who.rules.Policy, err = s.Text(ctx, p, req); err != nil {
			return nil, err
		}
	}
	if req.Trust != "" {
		who.trusts = []string{req.Trust}
	}
	for _, label := range req.Labels {
		who.rules.Labels = append(who.rules.Labels, strings.ToLower(label))
	}
	who.rules.Labels = slices.Compact(slices.Sorted(slices.Values(who.rules.Labels)))
	finding, err := s.rehearse(ctx, who, asked)
	if err != nil {
		return nil, err
	}
	finding.Verdict.AmendedPolicy = finding.Amended
	finding.Verdict.Warnings, err = s.obstacles(ctx, who, who.rules.Policy)
	return finding.Verdict, err
}

// SuggestRule returns a task's policy with the rule that would let a request out, if one would.
func (s *Service) SuggestRule(ctx context.Context, p *auth.Principal, req *v1.SuggestRuleRequest) (*v1.SuggestRuleResponse, error) {
	return inTurn(ctx, &s.turns, p.Tenant.Name, func(ctx context.Context) (*v1.SuggestRuleResponse, error) { return s.suggestRule(ctx, p, req) })
}

func (s *Service) suggestRule(ctx context.Context, p *auth.Principal, req *v1.SuggestRuleRequest) (*v1.SuggestRuleResponse, error) {
	who, err := s.subject(ctx, p, req.TaskId, req.SandboxId)
	if err != nil {
		return nil, err
	}
	path, _, _ := strings.Cut(req.Path, "?")
	asked := target.Target{Protocol: req.Protocol, Host: req.Host, Port: uint16(req.Port), Method: req.Method, Path: path}.Filled()
	finding, err := s.rehearse(ctx, who, asked)
	if err != nil {
		return nil, err
	}
	out := &v1.SuggestRuleResponse{Verdict: finding.Verdict, Previous: who.task.Policy}
	switch {
	case finding.Verdict.Outcome != rehearsal.Denied:
		out.Verdict.Advice = "The policy lets this out now. If it was refused, something has changed since, or the gate, a limit or the address guard refused it. " +
			"For a host with a private address, an operator can add `--egress-route`."
	case finding.Amended == "":
	case who.fromPack():
		out.Verdict.Rule, out.Verdict.Advice = "", "A tool call's sandbox is under its pack's policy, not the task's. Publish a version of the pack that names this host."
	default:
		out.Policy, out.After = finding.Amended, finding.After
		// ApplyPolicy answers for all the task's sandboxes.
		if who, err = s.subject(ctx, p, req.TaskId, ""); err != nil {
			return nil, err
		}
		obstacles, err := s.obstacles(ctx, who, finding.Amended)
		if err != nil {
			return nil, err
		}
		out.Applicable, out.After.Warnings = len(obstacles) == 0, append(obstacles, out.After.Warnings...)
		if parsed, err := s.Parse(out.Policy); err == nil && len(parsed.Declared()) > 0 {
			out.After.Warnings = append(out.After.Warnings, "A new policy ends what was approved for the task's live sandboxes before they started. "+
				"Their risky requests are then held one by one, and a risky connection needs a new sandbox.")
		}
	}
	return out, nil
}

// Effective returns what binds a sandbox.
func (s *Service) Effective(ctx context.Context, p *auth.Principal, sandboxID string) (*v1.EffectivePolicy, error) {
	return inTurn(ctx, &s.turns, p.Tenant.Name, func(ctx context.Context) (*v1.EffectivePolicy, error) { return s.effective(ctx, p, sandboxID) })
}

func (s *Service) effective(ctx context.Context, p *auth.Principal, sandboxID string) (*v1.EffectivePolicy, error) {
	who, err := s.subject(ctx, p, "", sandboxID)
	if err != nil {
		return nil, err
	}
	permit, parsed, err := s.permitOf(ctx, who)
	if err != nil {
		return nil, err
	}
	out, err := rehearsal.Effective(ctx, permit)
	if err != nil {
		return nil, fault.Unavailable("the policy could not be evaluated: %v", err)
	}
	syscalls, err := admit.Syscalls(parsed, who.sandbox.Trust)
	if err != nil {
		return nil, err
	}
	ofTask, err := s.Parse(who.task.Policy)
	if err != nil {
		return nil, err
	}
	limits := ofTask.Limits()
	out.FromPack, out.SyscallProfile, out.Syscalls = who.fromPack(), syscalls.Profile, syscalls.Allow
	out.MaxWrites, out.MaxRequests, out.MaxUploadBytes = limits.Writes, unsigned(limits.Requests), unsigned(limits.UploadBytes)
	out.Warnings = append(who.stops, out.Warnings...)
	return out, nil
}

func unsigned(limit *int64) *uint64 {
	if limit == nil {
		return nil
	}
	return new(uint64(*limit))
}

func (s *Service) rehearse(ctx context.Context, who subject, asked target.Target) (rehearsal.Finding, error) {
	permit, _, err := s.permitOf(ctx, who)
	if err != nil {
		return rehearsal.Finding{}, err
	}
	finding, err := rehearsal.Case{Permit: permit, Trusts: who.trusts}.Check(ctx, asked)
	if err != nil {
		return finding, fault.Unavailable("the request could not be judged: %v", err)
	}
	return finding, nil
}

// obstacles says why the subject could not take up a policy. Of its faults it gives the first.
func (s *Service) obstacles(ctx context.Context, who subject, text string) ([]string, error) {
	parsed, err := s.Parse(text)
	if err != nil || !parsed.HasEgress() {
		return who.stops, err
	}
	const refused = "The policy as a whole would be refused: %v."
	for _, trust := range who.trusts {
		if faults, err := s.fit(ctx, parsed, who.bounds(text, trust)); err != nil {
			return nil, err
		} else if len(faults) > 0 {
			return append(who.stops, fmt.Sprintf(refused, faults[0])), nil
		}
	}
	missing, err := s.missingSecrets(ctx, who.rules.Tenant, parsed)
	if len(missing) > 0 {
		return append(who.stops, fmt.Sprintf(refused, missing[0])), nil
	}
	return who.stops, err
}
