package cli

import (
	"bytes"
	"encoding/json"
	"strings"
)

func describeCall(s *sheet, a *approval) {
	call := a.GetCall()
	s.fact("Pack", strings.TrimSpace(call.GetPack()+" "+call.GetVersion()))
	s.fact("Digest", call.GetDigest())
	if a.GetWithheld() {
		return
	}
	if call.GetIsolation() != "" {
		s.fact("Isolation", call.GetIsolation()+", which an admin chose in place of the manifest's")
	}
	s.fact("Scopes", strings.Join(call.GetScopes(), ", "))
	s.quote("Effect", linesOf(call.GetEffect())...)

	// With a line for each value, a long one cannot hide the next.
	arguments := call.GetArguments()
	if indented := new(bytes.Buffer); json.Indent(indented, []byte(arguments), "", "  ") == nil {
		arguments = indented.String()
	}
	s.fact("Arguments", formatBytes(call.GetArgumentsSize()))
	rows := s.quoted(linesOf(arguments))
	if s.add("", rows[:min(len(rows), maxBodyRows)]); call.GetArgumentsTruncated() || len(rows) > maxBodyRows {
		s.fact("CUT OFF", "these are not all the arguments, and approving passes on all of them")
		s.command("To read them", "glovebox approval show "+a.GetId()+" --body FILE")
	}
	s.fact("SHA-256", call.GetArgumentsSha256())
}
