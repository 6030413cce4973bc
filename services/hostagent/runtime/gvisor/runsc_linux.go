package gvisor

import (
	"context"
	"fmt"
	"os/exec"
	"regexp"

	"github.com/glovebox-dev/glovebox/services/hostagent/runtime"
	"github.com/glovebox-dev/glovebox/services/hostagent/template"
)

// oldest is the first build that is known to work. That of 2022, in Debian 12, cannot run the base template's `ls`.
const oldest = "20240729"

// Runsc is gVisor's program.
type Runsc struct{ Path, Version string }

var (
	versionLine = regexp.MustCompile(`(?m)^runsc version (\S+)`)
	versionDate = regexp.MustCompile(`20\d{6}`)
)

// Examine refuses a program that is not runsc, or is too old. A build without a date is left to its trial start.
func Examine(ctx context.Context, program string) (Runsc, error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return Runsc{}, fmt.Errorf("%s is not installed", program)
	}
	said, err := exec.CommandContext(ctx, path, "--version").Output()
	match := versionLine.FindSubmatch(said)
	if err != nil || match == nil {
		return Runsc{}, fmt.Errorf("%s does not give a version of runsc", path)
	}
	found := Runsc{path, string(match[1])}
	if date := versionDate.FindString(found.Version); date != "" && date < oldest {
		return Runsc{}, fmt.Errorf("%s is version %s, and %s or later is needed", path, found.Version, oldest)
	}
	return found, nil
}

func (i *instance) runsc(ctx context.Context, args ...string) *exec.Cmd {
	cmd := exec.CommandContext(ctx, i.runtime.config.Runsc.Path, append([]string{
		"--root=" + i.Dir() + "/runsc", "--platform=" + i.runtime.config.Platform, "--cpu-num-from-quota", "--overlay2=none",
		// A template never changes, so gVisor may keep what it has learnt of one.
		"--file-access-mounts=exclusive",
		// It copies the interfaces of an empty namespace. Only the guest can open a raw socket, for its NAT rule.
		"--network=sandbox", "--net-raw",
		// The one socket that it can reach is the channel's.
		"--host-uds=open",
	}, args...)...)
	cmd.Dir, cmd.Env = i.Dir(), []string{}
	return cmd
}

// Part is Debian's runsc, for a machine that has none of its own that is new enough.
var Part = template.Part{Name: "runsc", Package: "runsc", Revision: 1, Make: func(unpacked, folder string) error {
	return runtime.CopyFile(unpacked+"/usr/bin/runsc", folder+PartProgram, 0o555)
}}

// PartProgram is runsc in the folder of [Part].
const PartProgram = "/runsc"
