package cli

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

// maxBodyRows keeps a body from pushing the rest of an approval out of sight.
const maxBodyRows = 40

// describeApproval is the page that an approver decides from. The state and
// the commands come last, where no amount of an agent's text scrolls them away.
func describeApproval(a *approval, columns int, now time.Time) string {
	s := &sheet{columns: columns}
	s.fact("Approval", a.GetId()+" ("+a.GetKind()+")")
	s.fact("Asked by", formatHolder(a.GetOwner(), a.GetKeyId()))
	if len(a.GetCoAskers()) > 0 {
		s.fact("And by", formatCommand(a.GetCoAskers(), 0))
	}
	s.fact("Task", strings.TrimSpace(a.GetTaskId()+" "+formatQuoted(a.GetHistory().GetTaskName())))
	s.fact("Sandbox", a.GetSandboxId())
	s.fact("Labels", strings.Join(a.GetLabels(), ", "))
	s.fact("Risks", strings.Join(a.GetRisks(), ", "))
	s.fact("Why", a.GetReason())

	s.text.WriteString("\n")
	if a.GetWithheld() {
		s.fact("Withheld", "your key is not cleared for the task's labels, so what the sandbox wrote is left out")
	}
	switch {
	case a.GetRequest() != nil:
		describeRequest(s, a)
	case a.GetExecution() != nil:
		describeExecution(s, a.GetExecution())
	case a.GetPromotion() != nil:
		describePromotion(s, a.GetPromotion())
	case a.GetCall() != nil:
		describeCall(s, a)
	default:
		s.quote("Act", linesOf(a.GetSummary())...)
	}

	s.text.WriteString("\n")
	describeHistory(s, a.GetHistory())
	describeStanding(s, a, now)
	return s.text.String()
}

func describeRequest(s *sheet, a *approval) {
	request := a.GetRequest()
	s.quote("Request", request.GetMethod()+" "+request.GetUrl())
	s.quote("Treated as", linesOf(request.GetMethodOverride())...)
	if request.GetWebsocket() {
		s.fact("WebSocket", "what is sent over it afterwards is not shown or held")
	}
	if request.GetSecret() != "" {
		s.fact("Secret", request.GetSecret()+", with the scope "+request.GetScope())
	}
	var headers, refs []string
	for _, header := range request.GetHeaders() {
		headers = append(headers, header.GetName()+": "+header.GetValue())
	}
	for _, ref := range request.GetRefs() {
		refs = append(refs, formatRef(ref))
	}
	s.quote("Headers", headers...)
	s.quote("Pushes", refs...)
	if request.GetRefsTruncated() {
		s.fact("CUT OFF", "it may push more refs than are listed")
	}
	if a.GetWithheld() {
		return
	}
	if request.GetBodySize() == 0 {
		s.fact("Body", "none")
		return
	}
	s.fact("Body", formatBytes(request.GetBodySize()))
	rows := s.quoted(linesOf(request.GetBody()))
	whole := !request.GetBodyTruncated() && len(rows) <= maxBodyRows
	if len(refs) > 0 {
		s.fact("Not shown", "the body, which holds git's pack of objects")
	} else if s.add("", rows[:min(len(rows), maxBodyRows)]); !whole {
		s.fact("CUT OFF", "this is not the whole, exact body, and approving sends all of it")
	}
	if len(refs) > 0 || !whole {
		s.command("To read it", "glovebox approval show "+a.GetId()+" --body FILE")
	}
	s.fact("SHA-256", request.GetBodySha256())
}

func formatRef(ref *gloveboxv1.RefUpdate) string {
	absent := func(id string) bool { return strings.Trim(id, "0") == "" }
	switch {
	case absent(ref.GetNewId()):
		return fmt.Sprintf("delete %s, now at %s", ref.GetName(), ref.GetOldId())
	case absent(ref.GetOldId()):
		return fmt.Sprintf("create %s at %s", ref.GetName(), ref.GetNewId())
	}
	return fmt.Sprintf("move %s from %s to %s", ref.GetName(), ref.GetOldId(), ref.GetNewId())
}

func describeExecution(s *sheet, e *gloveboxv1.Execution) {
	s.fact("Run", e.GetRunId())
	switch words := e.GetCommand(); {
	case e.GetRunId() == "":
		s.fact("Command", "any: this is a sandbox, in which the task's key may run what it likes")
	case slices.ContainsFunc(words, func(word string) bool { return strings.Contains(word, "\n") }):
		// A script is easier to judge by its lines.
		s.quote("Command", words[0])
		for i, word := range words[1:] {
			s.quote(fmt.Sprint("Arg ", i+1), strings.Split(word, "\n")...)
		}
	case len(words) > 0:
		s.quote("Command", formatCommand(words, 0))
	}
	s.fact("Covers", strings.Join(e.GetCovers(), ", "))
	s.fact("Writes", "at most "+formatNumber(e.GetMaxWrites()))
	s.fact("Isolation", e.GetIsolation())
	s.fact("Template", e.GetTemplate())
	s.quote("Variables", linesOf(formatCommand(e.GetEnvNames(), 0))...)
	var inputs []string
	for _, in := range e.GetInputs() {
		line := fmt.Sprintf("%q, %s", in.GetName(), formatBytes(in.GetSize()))
		if in.GetSha256() != "" {
			line += ", SHA-256 " + in.GetSha256()
		}
		inputs = append(inputs, line)
	}
	s.quote("Inputs", inputs...)
	s.quote("Policy", linesOf(e.GetPolicy())...)
}

func describePromotion(s *sheet, p *gloveboxv1.Promotion) {
	s.fact("Publishes", p.GetArtifactId())
	if p.GetSha256() == "" {
		return
	}
	source := p.GetSource()
	if source == "folder" {
		source = "a folder: this is a tar archive of all that is in it"
	}
	s.fact("Source", source)
	s.quote("Path", p.GetPath())
	s.fact("Size", formatBytes(p.GetSize()))
	s.fact("SHA-256", p.GetSha256())
	s.command("To read it", "glovebox artifact get "+p.GetArtifactId()+" --output FILE")
}

func describeHistory(s *sheet, history *gloveboxv1.TaskHistory) {
	if history == nil {
		return
	}
	s.fact("Before", "the task has made "+count(history.GetWrites(), "risky write"))
	var steps []string
	for _, step := range history.GetSteps() {
		// The result goes first, so that a summary cannot supply one.
		line := fmt.Sprintf("%s (%s): %s", step.GetKind(), step.GetResult(), step.GetSummary())
		if step.GetTime() != nil {
			line = step.GetTime().AsTime().Local().Format(time.TimeOnly) + " " + line
		}
		steps = append(steps, line)
	}
	s.quote("", steps...)
}

func describeStanding(s *sheet, a *approval, now time.Time) {
	var decisions []string
	for _, d := range a.GetDecisions() {
		decisions = append(decisions, formatTime(d.GetTime())+" "+formatDecision(d))
	}
	s.fact("Asked", formatTime(a.GetCreatedAt()))
	s.fact("Decisions", decisions...)
	state := a.GetState()
	if state == "pending" && a.GetApproversNeeded() > 1 {
		state += fmt.Sprintf(", with %d of %d approvers", consents(a), a.GetApproversNeeded())
	}
	s.fact("State", state, a.GetMessage())
	s.fact("Outcome", explainOutcome(a))
	unspent := a.GetState() == "approved" && a.GetOutcome() == ""
	if a.GetState() != "pending" && !unspent {
		return
	}
	if a.GetExpiresAt() != nil {
		left := max(a.GetExpiresAt().AsTime().Sub(now), 0).Round(time.Second)
		s.fact("Expires", fmt.Sprintf("%s, in %s", formatTime(a.GetExpiresAt()), left))
	}
	if unspent {
		s.command("To withdraw", "glovebox approval deny "+a.GetId())
		return
	}
	s.command("To approve", approveLine(a.GetId()))
	s.command("To deny", "glovebox approval deny "+a.GetId())
}

func explainOutcome(a *approval) string {
	switch outcome := a.GetOutcome(); {
	case outcome == "" && a.GetState() == "approved":
		return "the grant has not been used yet"
	case outcome == "used":
		return "the grant was used"
	case outcome == "sending" && a.GetCall() != nil:
		return "the call is under way"
	case outcome == "answered" && a.GetCall() != nil && a.GetReplyStatus() == 0:
		return "the call was made once"
	case outcome == "sending":
		return "it is being sent"
	case outcome == "answered":
		return fmt.Sprintf("sent once, and answered with %d", a.GetReplyStatus())
	case outcome == "unknown":
		return "unknown: it may have arrived, and will not be sent again; check with the upstream"
	default:
		return outcome
	}
}

func formatDecision(d *gloveboxv1.Decision) string {
	verb, who := "denied", formatHolder(d.GetOwner(), d.GetKeyId())
	if d.GetApproved() {
		verb = "approved"
	}
	if d.GetRule() != "" {
		who = "the standing rule " + formatQuoted(d.GetRule())
	}
	if d.GetComment() != "" {
		who += ": " + formatQuoted(d.GetComment())
	}
	return verb + " by " + who
}

func formatHolder(owner, keyID string) string {
	if owner == "" || keyID == "" {
		return cmp.Or(owner, keyID)
	}
	return formatCommand([]string{owner}, 0) + " (" + keyID + ")"
}
