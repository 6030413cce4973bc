package sandboxed

import (
	"cmp"
	"slices"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

// isolations runs from the weakest boundary to the strongest.
var isolations = []string{"process", "gvisor", "microvm"}

// leastIsolation is the API's table of what each trust demands.
var leastIsolation = map[string]string{
	"read-only": "process", "api": "process", "code": "gvisor", "untrusted": "microvm", "strict": "microvm",
}

func weaker(a, b string) bool { return slices.Index(isolations, a) < slices.Index(isolations, b) }

// Needs returns the weakest isolation that a pack may run behind, or "" if that is up to the tenant.
func Needs(p call.Approved) string {
	least := leastIsolation[p.Trust]
	if weaker(least, p.Isolation) {
		least = p.Isolation
	}
	return cmp.Or(p.Terms.GetIsolation(), least)
}

// sandboxFor describes a sandbox of the call's own, under policy.
func sandboxFor(c *call.Call, policy string) glovebox.SandboxOptions {
	p := c.Pack
	options := glovebox.SandboxOptions{
		Trust: p.Trust, Isolation: p.Isolation, Template: p.Template, MemoryMiB: p.MemoryMiB, Policy: policy, CallID: c.ID,
	}
	switch override := p.Terms.GetIsolation(); {
	case override != "":
		options.Isolation = override
		// This trust goes with any isolation, and to drop it would allow more methods and system calls.
		if p.Trust != "read-only" {
			options.Trust = ""
		}
	case weaker(Needs(p), p.Prefer) && slices.Contains(c.Caller.GetIsolations(), p.Prefer):
		options.Isolation = p.Prefer
	}
	return options
}
