package sandboxed

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/ids"
	"github.com/glovebox-dev/glovebox/internal/printable"
	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

const (
	maxDenials      = 32
	maxNamedDenials = 5
	maxDenialBytes  = 256
)

// The API has no codes for these two refusals, so they are known by their words.
const (
	stillBuilding = "the host is building it"
	notCleared    = "which this key is not cleared for"
)

// adviceForRuns is how the API ends its refusal of an isolation. No caller of a pack can follow it.
var adviceForRuns = regexp.MustCompile(`(Trust \S+ needs at least|Pass --isolation) .*`)

var artifactID = regexp.MustCompile(string(ids.Artifact) + `[0-9a-z]{26}`)

// answer returns what the API said, or nil if it did not answer.
func answer(err error) *connect.Error {
	said, _ := errors.AsType[*connect.Error](err)
	if !connect.IsWireError(err) {
		return nil
	}
	return said
}

// notStarted explains why the API made no sandbox or no run.
func notStarted(c *call.Call, err error) error {
	said := answer(err)
	if said == nil {
		return err
	}
	explained := call.Explain(err)
	switch said.Code() {
	case connect.CodeFailedPrecondition, connect.CodeInvalidArgument, connect.CodeNotFound:
		// The manifest or the fleet is at fault, and no other arguments would help.
		explained = call.Errorf(call.Failed, "%s cannot run: %s", c.Pack.Name, adviceForRuns.ReplaceAllLiteralString(said.Message(),
			"An admin can give the pack another with `glovebox pack approve "+c.Pack.Name+" --isolation NAME`"))
		if strings.Contains(said.Message(), stillBuilding) {
			explained.Code = call.Unavailable
		}
	case connect.CodePermissionDenied, connect.CodeUnauthenticated, connect.CodeResourceExhausted:
	default:
		return explained // It may have started after all.
	}
	return explained.With(call.None)
}

// fileFailure explains a file call's error. What the API withheld from the key, it has staged.
func fileFailure(err error) *call.Error {
	explained := call.Explain(err)
	if explained.Code == call.Denied && strings.Contains(explained.Message, notCleared) {
		explained.Code = call.Withheld
		for _, id := range slices.Compact(artifactID.FindAllString(explained.Message, -1)) {
			explained.Artifacts = append(explained.Artifacts, &toolsv1.CallArtifact{Id: id})
		}
	}
	return explained
}

// withheld is the error of a run whose output the key may not see.
func withheld(run *glovebox.Run) *call.Error {
	return &call.Error{Code: call.Withheld, Message: run.GetMessage(), Artifacts: artifactsOf(run), Effect: call.Done}
}

// crashed explains a program that gave no result. What it did until then is unknown.
func crashed(run *glovebox.Run, log string) *call.Error {
	var err *call.Error
	switch run.GetEnding() {
	case "timeout":
		err = call.Errorf(call.Timeout, "the pack did not finish in time")
	case "out_of_memory":
		err = call.Errorf(call.Limit, "the pack ran out of memory")
	case "lost":
		err = call.Errorf(call.Unavailable, "the pack's sandbox was lost")
	case "killed":
		err = call.Errorf(call.Failed, "the pack's sandbox was stopped")
	default:
		err = call.Errorf(call.Failed, "the pack ended as %s, with status %d", run.GetEnding(), run.GetExitCode())
		if len(run.GetLimitsHit()) > 0 {
			err.Code = call.Limit
		}
	}
	if run.GetMessage() != "" {
		err.Message += ": " + run.GetMessage()
	}
	if log != "" {
		err.Message += "\nIts standard error ends:\n" + log
	}
	return err
}

// failedIn adds what egress denied a run, and what that staged.
func failedIn(run *glovebox.Run, err *call.Error) *call.Error {
	err.Artifacts = artifactsOf(run)
	for i, denial := range run.GetDenials() {
		if i == maxNamedDenials {
			err.Message += fmt.Sprintf("\nEgress denied %d more.", len(run.GetDenials())-i)
			break
		}
		tried := strings.TrimSpace(fmt.Sprintf("%s %s:%d%s", denial.GetMethod(), denial.GetHost(), denial.GetPort(), denial.GetPath()))
		err.Message += "\nEgress denied " + printable.Line(tried, maxDenialBytes) + ": " + head(denial.GetReason(), maxDenialBytes)
	}
	return err
}

// denialsOf returns the first of a run's denials, as an output has them.
func denialsOf(run *glovebox.Run) []object {
	denials := []object{}
	for _, denial := range run.GetDenials()[:min(maxDenials, len(run.GetDenials()))] {
		denials = append(denials, object{
			"host": denial.GetHost(), "port": denial.GetPort(), "method": head(denial.GetMethod(), maxDenialBytes),
			"path": head(denial.GetPath(), maxDenialBytes), "reason": head(denial.GetReason(), maxDenialBytes),
		})
	}
	return denials
}

func artifactsOf(run *glovebox.Run) (artifacts []*toolsv1.CallArtifact) {
	for _, artifact := range run.GetArtifacts() {
		artifacts = append(artifacts, callArtifact(artifact))
	}
	return artifacts
}

func callArtifact(artifact *glovebox.Artifact) *toolsv1.CallArtifact {
	return &toolsv1.CallArtifact{Id: artifact.GetId(), Path: artifact.GetPath(), Size: artifact.GetSize()}
}
