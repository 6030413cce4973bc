// Package describe turns an intent into what an approver is shown.
package describe

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"net"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"google.golang.org/protobuf/proto"

	"github.com/glovebox-dev/glovebox/internal/gen/gatev1"
	"github.com/glovebox-dev/glovebox/internal/printable"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
)

const (
	// ShownBytes is how much of a body an approval shows.
	ShownBytes = 64 << 10
	// summaryBytes is how much of the agent's text a summary has.
	summaryBytes = 200
)

// Intent returns the fields of an approval that a list shows of an intent.
func Intent(intent *gatev1.Intent) *v1.Approval {
	a := &v1.Approval{Risks: intent.Risks, Reason: intent.Reason}
	switch act := intent.Act.(type) {
	case *gatev1.Intent_Request:
		a.Request, a.Summary = request(act.Request)
	case *gatev1.Intent_Connection:
		a.Summary = "connect to " + printable.Line(net.JoinHostPort(act.Connection.Host, strconv.Itoa(int(act.Connection.Port))), summaryBytes)
	case *gatev1.Intent_Execution:
		a.Execution = proto.CloneOf(act.Execution)
		a.Execution.Policy, a.Summary = "", "start a sandbox, for any command"
		if len(act.Execution.Command) > 0 {
			a.Summary = "run " + printable.Command(act.Execution.Command, summaryBytes)
		}
	case *gatev1.Intent_Promotion:
		a.Promotion = act.Promotion
		archive := ""
		if act.Promotion.Source == "folder" {
			archive = "a tar archive of the folder "
		}
		a.Summary = fmt.Sprintf("publish %s%s (%d bytes)", archive, printable.Line(act.Promotion.Path, summaryBytes), act.Promotion.Size)
	case *gatev1.Intent_Call:
		a.Call, a.Summary = call(act.Call.Call)
	}
	return a
}

// ArgumentsSHA256 is what an approval has of a call's whole arguments.
func ArgumentsSHA256(c *v1.ToolCall) string {
	sum := sha256.Sum256([]byte(c.Arguments))
	return hex.EncodeToString(sum[:])
}

func call(c *v1.ToolCall) (shown *v1.ToolCall, summary string) {
	shown = &v1.ToolCall{
		Pack: c.Pack, Version: c.Version, Digest: c.Digest, Effect: c.Effect, Scopes: c.Scopes, Isolation: c.Isolation,
		ArgumentsSize: uint64(len(c.Arguments)), ArgumentsSha256: ArgumentsSHA256(c), ArgumentsTruncated: c.Arguments != "",
	}
	// The effect has room for a long host, and goes before the arguments, which could imitate it.
	summary = "call " + printable.Line(c.Pack, summaryBytes)
	if c.Effect != "" {
		summary += ": " + printable.Line(c.Effect, 2*summaryBytes)
	}
	return shown, summary + " with " + printable.Line(c.Arguments, summaryBytes)
}

func request(r *gatev1.Request) (held *v1.HeldRequest, summary string) {
	held = &v1.HeldRequest{
		Method: r.Method, Url: url(r), Secret: r.Secret, Scope: r.Scope, MethodOverride: r.Override, Websocket: r.Upgrade,
		BodySize: r.BodySize, BodySha256: hex.EncodeToString(r.BodySha256), BodyTruncated: r.BodySize > 0,
	}
	summary = printable.Line(r.Method, 32)
	if r.Override != "" {
		summary += " (as " + printable.Line(r.Override, 32) + ")"
	} else if r.Upgrade {
		summary += " (WebSocket)"
	}
	// A long path must not crowd out the host, which may be as long.
	summary += " " + printable.Line(held.Url, len(r.Host)+summaryBytes)
	refs, all, cut := pushedRefs(r)
	held.Refs, held.RefsTruncated = refs, cut || all > len(refs)
	if all > 0 {
		summary += ": git push of " + printable.Line(held.Refs[0].Name, summaryBytes)
	}
	if all > 1 {
		summary += fmt.Sprintf(" and %d more", all-1)
	}
	if cut {
		summary += "; it may push refs that cannot be shown"
	}
	return held, summary
}

func url(r *gatev1.Request) string {
	var written strings.Builder
	scheme, usualPort := "http://", uint32(80)
	if r.Tls {
		scheme, usualPort = "https://", 443
	}
	written.WriteString(scheme + r.Host)
	if r.Port != usualPort {
		fmt.Fprintf(&written, ":%d", r.Port)
	}
	for _, b := range r.Target {
		if b <= ' ' || b > '~' {
			fmt.Fprintf(&written, "%%%02X", b)
		} else {
			written.WriteByte(b)
		}
	}
	return written.String()
}

// credentialName matches the headers in which a program may send a secret of its own.
var credentialName = regexp.MustCompile(`(?i)authorization|cookie|token|secret|password|(api|auth|access|subscription)[-_]?key`)

// Complete adds what is too large for a list, given the start of a request's body or of a call's arguments.
func Complete(a *v1.Approval, intent *gatev1.Intent, body []byte) {
	if a.Execution != nil {
		a.Execution.Policy = intent.GetExecution().GetPolicy()
	}
	if a.Call != nil {
		a.Call.Arguments = strings.ToValidUTF8(string(body), "\uFFFD")
		a.Call.ArgumentsTruncated = uint64(len(body)) != a.Call.ArgumentsSize
	}
	if a.Request == nil {
		return
	}
	for _, field := range intent.GetRequest().GetHeader() {
		value := strings.ToValidUTF8(string(field.Value), "\uFFFD")
		if credentialName.MatchString(field.Name) {
			value = fmt.Sprintf("[redacted, %d bytes]", len(field.Value))
		}
		a.Request.Headers = append(a.Request.Headers, &v1.Header{Name: field.Name, Value: value})
	}
	a.Request.Body = strings.ToValidUTF8(string(body), "\uFFFD")
	a.Request.BodyTruncated = uint64(len(body)) != a.Request.BodySize || !utf8.Valid(body)
}
