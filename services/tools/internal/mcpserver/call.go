package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"mime"
	"net/url"
	"strings"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/glovebox-dev/glovebox/internal/printable"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
	"github.com/glovebox-dev/glovebox/services/tools/internal/callers"
)

// metaPrefix begins Glovebox's keys in `_meta`.
const metaPrefix = "glovebox/"

// maxNamedArtifacts bounds the artifacts that a model is told of. `_meta` has them all.
const maxNamedArtifacts = 50

func (s *Server) callTool(ctx context.Context, request *mcp.CallToolRequest) *mcp.CallToolResult {
	from := exchangeOf(ctx)
	made := call.Request{Pack: request.Params.Name, Arguments: request.Params.Arguments, Task: from.task, Wait: from.wait}
	if token := request.Params.GetProgressToken(); token != nil {
		var flush func()
		made.Progress, flush = relay(func(news call.Progress) {
			_ = request.Session.NotifyProgress(ctx, &mcp.ProgressNotificationParams{ProgressToken: token, Progress: news.Done, Total: news.Total, Message: news.Message})
		})
		defer flush()
	}
	return resultOf(s.dispatcher.Call(from.wanted, callers.From(ctx), made))
}

// about is what a client's own code may want to know of a call.
type about struct {
	ID         string                  `json:"id"`
	TaskID     string                  `json:"task_id,omitempty"`
	ApprovalID string                  `json:"approval_id,omitempty"`
	Replayed   bool                    `json:"replayed,omitempty"`
	Error      string                  `json:"error,omitempty"`
	Artifacts  []*toolsv1.CallArtifact `json:"artifacts,omitempty"`
}

type failure struct {
	Code       string    `json:"code"`
	Message    string    `json:"message"`
	Advice     string    `json:"advice"`
	Problems   []problem `json:"problems,omitempty"`
	ApprovalID string    `json:"approval_id,omitempty"`
}

type problem struct {
	Pointer  string `json:"pointer"`
	Expected string `json:"expected"`
}

// resultOf begins with the output or the error, as JSON. An error has no structured
// content, since clients hold that to the output schema whatever isError says.
func resultOf(made *toolsv1.CallResult) *mcp.CallToolResult {
	result := &mcp.CallToolResult{IsError: made.Error != nil, Meta: mcp.Meta{
		metaPrefix + "call": about{made.Id, made.TaskId, made.ApprovalId, made.Replayed, made.GetError().GetCode(), made.Artifacts},
	}}
	say := func(text string) { result.Content = append(result.Content, &mcp.TextContent{Text: text}) }
	if made.Error == nil {
		result.StructuredContent = json.RawMessage(made.OutputJson)
		say(made.OutputJson)
	} else {
		say(errorText(made))
	}
	for _, media := range made.Media {
		result.Content = append(result.Content, contentOf(made.Id, media))
	}
	if len(made.Artifacts) > 0 {
		say(artifactsText(made.Artifacts))
	}
	if made.Replayed && made.Error == nil {
		say("This is the result of the same call, made earlier. It was not made again.")
	}
	return result
}

func errorText(made *toolsv1.CallResult) string {
	told := failure{Code: made.Error.Code, Message: made.Error.Message, Advice: made.Error.Advice, ApprovalID: made.ApprovalId}
	for _, p := range made.Error.Problems {
		told.Problems = append(told.Problems, problem{p.Pointer, p.Expected})
	}
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(map[string]failure{"error": told}) // Text always encodes.
	return strings.TrimSpace(text.String())
}

func artifactsText(artifacts []*toolsv1.CallArtifact) string {
	lines := []string{"The call staged these artifacts:"}
	for i, artifact := range artifacts {
		if i == maxNamedArtifacts {
			lines = append(lines, fmt.Sprintf("and %d more", len(artifacts)-i))
			break
		}
		line := artifact.Id
		if artifact.Path != "" {
			line += fmt.Sprintf(" %s (%d bytes)", printable.Line(artifact.Path, 200), artifact.Size)
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

func contentOf(callID string, media *toolsv1.Media) mcp.Content {
	mediaType, _, _ := mime.ParseMediaType(media.MediaType)
	kind, _, _ := strings.Cut(mediaType, "/")
	switch kind {
	case "image":
		return &mcp.ImageContent{MIMEType: mediaType, Data: media.Data}
	case "audio":
		return &mcp.AudioContent{MIMEType: mediaType, Data: media.Data}
	}
	resource := &mcp.ResourceContents{URI: "glovebox://calls/" + callID + "/" + url.PathEscape(media.Name), MIMEType: media.MediaType}
	if isText := kind == "text" || strings.HasSuffix(mediaType, "json") || strings.HasSuffix(mediaType, "xml"); isText && len(media.Data) > 0 && utf8.Valid(media.Data) {
		resource.Text = string(media.Data)
	} else {
		resource.Blob = append([]byte{}, media.Data...)
	}
	return &mcp.EmbeddedResource{Resource: resource}
}
