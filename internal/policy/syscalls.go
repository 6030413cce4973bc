package policy

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/glovebox-dev/glovebox/internal/document"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/internal/seccomp"
)

var syscallNames = sync.OnceValue(seccomp.Names)

// syscalls is the `syscalls` section.
type syscalls struct {
	profile string
	allow   []string
}

// Syscalls returns the syscall rules, never nil. The profile is the policy's,
// else defaultProfile, else `code`. Allow is sorted, and leaves out repeats and
// what the profile has anyway, so that policies that mean the same share a pool.
func (p *Policy) Syscalls(defaultProfile string) *hostv1.SyscallRules {
	rules := &hostv1.SyscallRules{Profile: cmp.Or(p.syscalls.profile, defaultProfile, "code")}
	for _, name := range p.syscalls.allow {
		if !seccomp.InProfile(rules.Profile, name) {
			rules.Allow = append(rules.Allow, name)
		}
	}
	return rules
}

func (s *syscalls) read(r *reader, section value) {
	r.mapping(section, fields{
		"profile": func(v value) { s.profile = r.choice(v, seccomp.Profiles()...) },
		"allow": func(v value) {
			for _, entry := range r.ruleList(v) {
				s.readAllow(r, entry)
			}
		},
	})
	s.allow = sortedSet(s.allow)
}

func (s *syscalls) readAllow(r *reader, entry value) {
	if entry.Kind != yaml.MappingNode {
		r.fail(entry, "expected a name with its reason, such as {name: ptrace, reason: run a debugger}, found %s", document.Describe(entry.Node))
		return
	}
	var hasName, hasReason bool
	r.mapping(entry, fields{
		"name": func(v value) {
			hasName = true
			s.readName(r, v)
		},
		"reason": func(v value) {
			hasReason = true
			r.text(v, "why the task needs this call")
		},
	})
	if !hasName {
		r.fail(entry, "an entry needs the `name` of a system call")
	}
	if !hasReason {
		r.fail(entry, "an entry needs a `reason`, for whoever reviews the policy")
	}
}

func (s *syscalls) readName(r *reader, v value) {
	written, ok := r.text(v, "the name of a system call")
	if !ok {
		return
	}
	name := fold(written)
	if _, known := slices.BinarySearch(syscallNames(), name); !known {
		advice := "name one as in `man 2 syscalls`"
		if closest := document.Nearest(name, syscallNames()); len(name) <= 2*len(closest) && 2*document.Distance(name, closest) <= len(name) {
			advice = fmt.Sprintf("the nearest is %q", closest)
		}
		r.fail(v, "%s is not a Linux system call; %s", document.Quote(written), advice)
	} else if err := seccomp.CheckAllow(name); err != nil {
		r.fail(v, "%v", err)
	}
	s.allow = append(s.allow, name)
}
