package sandboxed

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"
	"unicode/utf8"

	glovebox "github.com/glovebox-dev/glovebox/sdk/go"
	v1 "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

// maxEncodedBytes keeps a piece below the size at which an output is itself cut and staged.
const maxEncodedBytes = 56 << 10

// piece is a part of an artifact.
type piece struct {
	Path       string `json:"path"`
	Size       uint64 `json:"size"`
	Encoding   string `json:"encoding"`
	Content    string `json:"content"`
	NextOffset uint64 `json:"next_offset,omitempty"`
}

func (*Runner) prepareArtifact(_ context.Context, c *call.Call) (*call.Plan, error) {
	return &call.Plan{Do: func(ctx context.Context) (*call.Result, error) { return readArtifact(ctx, c) }}, nil
}

func readArtifact(ctx context.Context, c *call.Call) (*call.Result, error) {
	artifact, err := c.Caller.API.GetArtifact(ctx, text(c, "id"))
	if err != nil {
		return nil, err
	}
	offset, length := uint64(number(c, "offset")), uint64(number(c, "max_bytes"))
	switch state := artifact.GetState(); {
	case state == "rejected", state == "expired":
		return nil, call.Errorf(call.NotFound, "artifact %s is %s, and its bytes are deleted", artifact.GetId(), state)
	case artifact.GetWithheld():
		failure := call.Errorf(call.Withheld, "artifact %s is labeled %s, which this key is not cleared for; it can be read once it is promoted",
			artifact.GetId(), strings.Join(artifact.GetLabels(), ", "))
		failure.Artifacts = []*toolsv1.CallArtifact{callArtifact(artifact)}
		return nil, failure
	case offset > artifact.GetSize():
		return nil, badArgument("offset", "at most the artifact's size")
	}
	output := &piece{Path: artifact.GetPath(), Size: artifact.GetSize(), Encoding: "text"}
	if offset == 0 {
		if images := imagesOf(ctx, c, &glovebox.Run{Artifacts: []*glovebox.Artifact{artifact}}); len(images) > 0 {
			output.Encoding = "image"
			return &call.Result{Output: output, Media: images}, nil
		}
	}
	content, err := readRange(ctx, c.Caller.API, artifact.GetId(), offset, min(length, artifact.GetSize()-offset))
	if err != nil {
		return nil, err
	}
	if whole := wholeCharacters(content); len(whole) > 0 && offset+uint64(len(content)) < artifact.GetSize() && isText(whole) {
		content = whole
	}
	if isText(content) {
		content = withinEncoded(content)
		output.Content = string(content)
	} else {
		output.Encoding, output.Content = "base64", base64.StdEncoding.EncodeToString(content)
	}
	if end := offset + uint64(len(content)); end < artifact.GetSize() {
		output.NextOffset = end
	}
	return &call.Result{Output: output}, nil
}

// readRange skips what comes before offset, since the API sends an artifact from its first byte.
func readRange(ctx context.Context, api *glovebox.Client, id string, offset, length uint64) (content []byte, _ error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	stream, err := api.Artifacts.ReadArtifact(ctx, &v1.ReadArtifactRequest{Id: id})
	if err != nil {
		return nil, err
	}
	defer stream.Close()
	defer cancel() // Close would wait for the rest of the stream.
	for uint64(len(content)) < length {
		if !stream.Receive() {
			if err := stream.Err(); err != nil {
				return nil, err
			}
			return nil, call.Errorf(call.Unavailable, "artifact %s ended early", id)
		}
		data := stream.Msg().GetData()
		skipped := min(offset, uint64(len(data)))
		content, offset = append(content, data[skipped:]...), offset-skipped
	}
	return content[:length], nil
}

func isText(content []byte) bool { return utf8.Valid(content) && !bytes.ContainsRune(content, 0) }

// withinEncoded shortens a text that grows too much as JSON.
func withinEncoded(content []byte) []byte {
	for {
		if encoded, _ := json.Marshal(string(content)); len(encoded) <= maxEncodedBytes {
			return content
		}
		content = wholeCharacters(content[:len(content)/2])
	}
}

// wholeCharacters drops a last character that lacks its end.
func wholeCharacters(content []byte) []byte {
	for i := len(content) - 1; i >= max(0, len(content)-utf8.UTFMax); i-- {
		if utf8.RuneStart(content[i]) && !utf8.FullRune(content[i:]) {
			return content[:i]
		}
	}
	return content
}
