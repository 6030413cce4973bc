package admit

import (
	"cmp"
	"math"
	"strings"
	"time"

	"google.golang.org/protobuf/types/known/durationpb"

	"github.com/glovebox-dev/glovebox/internal/fault"
	"github.com/glovebox-dev/glovebox/internal/fleet"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/policy"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/api/internal/store/db"
)

// Default lifetimes. A tenant's lower max_ttl takes their place.
const (
	DefaultTimeout = 60 * time.Second
	DefaultTTL     = 5 * time.Minute
)

// SandboxRequest is what a request for a sandbox and one for a run in a new sandbox share.
type SandboxRequest interface {
	GetTrust() string
	GetIsolation() string
	GetTemplate() string
	GetPolicy() string
	GetPolicyName() string
	GetTaskId() string
	GetCallId() string
	GetCpus() float64
	GetMemoryMib() uint32
	GetDiskMib() uint32
	GetMaxProcesses() uint32
	GetEnv() map[string]string
	GetInputs() []*v1.Input
	GetVolumes() []*v1.VolumeMount
}

// Plan is the sandbox that a request gets.
type Plan struct {
	Trust string
	// Template is as it was asked for. In the shape, a digest may take its place.
	Template string
	Shape    *hostv1.Shape
}

// Sandbox fills in a request's defaults and checks it against its tenant's
// limits. policyText is the policy of its task.
func Sandbox(req SandboxRequest, policyText string, parse Parser, tenant *db.Tenant) (Plan, error) {
	boundary, err := Resolve(Boundary{req.GetTrust(), req.GetIsolation()}, tenant.MinIsolation, tenant.DefaultIsolation)
	if err != nil {
		return Plan{}, err
	}
	shape := fleet.DefaultShape(boundary.Isolation)
	shape.Template = cmp.Or(req.GetTemplate(), shape.Template)
	if err := setSize(shape, req, tenant); err != nil {
		return Plan{}, err
	}
	parsed, err := parse(policyText)
	if err != nil {
		return Plan{}, err
	}
	if err := setRules(shape, parsed, boundary.Trust); err != nil {
		return Plan{}, err
	}
	return Plan{Trust: boundary.Trust, Template: shape.Template, Shape: shape}, nil
}

func setSize(shape *hostv1.Shape, req SandboxRequest, tenant *db.Tenant) error {
	for _, limit := range [...]struct {
		field, setting string
		value          *uint32
		asked          uint32
		most           int32
		perUnit        float64
	}{
		{"cpus", "max_cpus", &shape.MilliCpus, MilliCPUs(req.GetCpus()), tenant.MaxMilliCpus, 1000},
		{"memory_mib", "max_memory_mib", &shape.MemoryMib, req.GetMemoryMib(), tenant.MaxMemoryMib, 1},
		{"disk_mib", "max_disk_mib", &shape.DiskMib, req.GetDiskMib(), tenant.MaxDiskMib, 1},
		{"max_processes", "max_processes", &shape.MaxProcesses, req.GetMaxProcesses(), tenant.MaxProcesses, 1},
	} {
		if limit.asked > uint32(limit.most) {
			return fault.Invalid(limit.field, "%.10g is above this tenant's %s of %.10g; ask for less, or ask an operator to raise it",
				float64(limit.asked)/limit.perUnit, limit.setting, float64(limit.most)/limit.perUnit)
		}
		*limit.value = cmp.Or(limit.asked, min(*limit.value, uint32(limit.most)))
	}
	return nil
}

// MilliCPUs converts a number of CPUs that has passed its field's rules.
func MilliCPUs(cpus float64) uint32 { return uint32(math.Round(cpus * 1000)) }

// Syscalls returns the syscall rules of a sandbox with this policy and trust.
func Syscalls(parsed *policy.Policy, trust string) (*hostv1.SyscallRules, error) {
	shape := fleet.DefaultShape("")
	err := setRules(shape, parsed, trust)
	return shape.Syscalls, err
}

func setRules(shape *hostv1.Shape, parsed *policy.Policy, trust string) error {
	const tightProfile = "tool"
	shape.Files = parsed.Files()
	if trust != trustReadOnly {
		shape.Syscalls = parsed.Syscalls(shape.Syscalls.Profile)
		return nil
	}
	shape.Syscalls = parsed.Syscalls(tightProfile)
	if shape.Syscalls.Profile != tightProfile || len(shape.Syscalls.Allow) > 0 {
		return fault.Invalid("policy", "trust read-only runs under the syscall profile tool, which `syscalls` may not widen; remove that key or use another trust")
	}
	return nil
}

// Parser is [Policy], or a function that remembers its answers.
type Parser func(text string) (*policy.Policy, error)

// Policy parses a task's policy.
func Policy(text string) (*policy.Policy, error) {
	if strings.ContainsRune(text, 0) {
		return nil, fault.Invalid("policy", "must not hold a NUL byte")
	}
	parsed, err := policy.Parse(text)
	if err != nil {
		return nil, fault.Invalid("policy", "%s", strings.TrimPrefix(err.Error(), "policy: "))
	}
	return parsed, nil
}

// CallPolicy checks the policy of a tool call's sandbox.
func CallPolicy(text string, parse Parser) (*policy.Policy, error) {
	parsed, err := parse(text)
	switch {
	case err != nil:
		return nil, err
	case len(parsed.Declared()) > 0:
		return nil, fault.Invalid("policy", "that of a tool call cannot have `risk`; the call's own risks are asked about")
	case parsed.HasLimits():
		return nil, fault.Invalid("policy", "that of a tool call cannot have `limits`; those of its task apply")
	}
	return parsed, nil
}

// Lifetime returns the timeout or time to live that a field asks for, or byDefault if it is unset.
func Lifetime(field string, asked *durationpb.Duration, byDefault time.Duration, tenant *db.Tenant) (time.Duration, error) {
	most := time.Duration(tenant.MaxTTLMs) * time.Millisecond
	switch {
	case asked == nil:
		return min(byDefault, most), nil
	case asked.CheckValid() != nil || asked.AsDuration() <= 0:
		return 0, fault.Invalid(field, "must be a duration above zero")
	case asked.AsDuration() > most:
		return 0, fault.Invalid(field, "%s is above this tenant's max_ttl of %s; ask for less, or ask an operator to raise it", asked.AsDuration(), most)
	}
	return asked.AsDuration(), nil
}
