// Package seccomp compiles Glovebox's syscall policy to classic BPF.
//
// The policy is the data in tables/. For a command, a call is decided by the
// first of these that lists it:
//
//  1. the profile, or the policy's own additions: allowed, subject to arguments.yaml
//  2. probes.yaml: fails with an error number
//  3. nothing: the process is killed
//
// No call in forbidden.yaml can enter the first step. A call through another
// ABI, such as i386 or x32, always kills.
package seccomp

import (
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
)

// Profiles returns the names of the profiles, sorted.
func Profiles() []string { return []string{"code", "tool"} }

// InProfile reports whether a profile allows a call without being asked to.
func InProfile(profile, name string) bool { return loadTables().profiles[profile][name] }

// Names returns every call that some supported architecture has, sorted.
func Names() []string {
	var names []string
	for _, a := range architectures() {
		names = slices.AppendSeq(names, maps.Keys(a.numbers))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// CheckAllow says why a policy cannot allow a call, or returns nil if it can.
func CheckAllow(name string) error {
	if !known(name) {
		return fmt.Errorf("%q is not a Linux system call", name)
	}
	if reason, forbidden := loadTables().forbidden[name]; forbidden {
		return fmt.Errorf("%s can never be allowed: it %s", name, reason)
	}
	return nil
}

// Compile returns a command's filter for this architecture, as an array of
// struct sock_filter. allow adds calls to the profile, but lifts no rule on
// their arguments; a call that only another architecture has is skipped.
func Compile(profile string, allow []string) ([]byte, error) {
	return compileCommand(runtime.GOARCH, profile, allow)
}

// CompileGuest returns the filter of the guest process, which commands inherit
// beneath their own. It answers ENOSYS to the forbidden calls and allows the
// rest. clone3 is let through, since the guest starts commands in their cgroup with it, and so are the calls in also.
func CompileGuest(also ...string) ([]byte, error) { return compileGuest(runtime.GOARCH, also...) }

func compileCommand(goarch, profile string, allow []string) ([]byte, error) {
	t := loadTables()
	allowed, ok := t.profiles[profile]
	if !ok {
		return nil, fmt.Errorf("unknown syscall profile %q; use %s", profile, strings.Join(Profiles(), " or "))
	}
	verdicts := map[string]verdict{}
	for name, errno := range t.probes {
		verdicts[name] = verdict{action: errno}
	}
	for _, name := range append(slices.Collect(maps.Keys(allowed)), allow...) {
		if err := CheckAllow(name); err != nil {
			return nil, err
		}
		verdicts[name] = verdict{action: actionAllow, rule: t.arguments[name]}
	}
	return assemble(goarch, verdicts, actionKill)
}

func compileGuest(goarch string, also ...string) ([]byte, error) {
	verdicts := map[string]verdict{}
	for name := range loadTables().forbidden {
		verdicts[name] = verdict{action: actionENOSYS}
	}
	for _, name := range append(also, "clone3") {
		delete(verdicts, name)
	}
	return assemble(goarch, verdicts, actionAllow)
}
