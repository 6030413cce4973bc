package dispatch

import (
	"context"
	"errors"
	"strings"

	"connectrpc.com/connect"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/types/known/structpb"

	"github.com/glovebox-dev/glovebox/internal/pack"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1"
	"github.com/glovebox-dev/glovebox/services/tools/internal/call"
)

const (
	// What passes these limits becomes an artifact.
	maxOutputBytes = 64 << 10
	maxMediaBytes  = 4 << 20
	maxMedia       = 16

	maxMessageBytes = 16 << 10
	// maxKeptBytes is the most that the gate keeps for repeats.
	maxKeptBytes = 1 << 20
)

// explain prefers the reason for which ctx was ended, if it has one, to whatever error that caused further in.
func explain(ctx context.Context, err error) *call.Error {
	cause := context.Cause(ctx)
	why, given := errors.AsType[*call.Error](cause)
	if port, ok := errors.AsType[*connect.Error](cause); ok { // The key was revoked, or the service is stopping.
		if why, given = call.Errorf(call.Unavailable, "%s", port.Message()), true; port.Code() == connect.CodeUnauthenticated {
			why.Code = call.Denied
		}
	}
	if !given {
		return call.Explain(err)
	}
	explained := *why
	if known, ok := errors.AsType[*call.Error](err); ok {
		if known.Effect == call.Done || known.Effect == call.Again {
			return known // It had its answer by then.
		}
		explained.Effect, explained.Artifacts, explained.Status = known.Effect, known.Artifacts, known.Status
	}
	return &explained
}

func failed(err *call.Error) *toolsv1.CallResult {
	message := strings.ToValidUTF8(err.Message, "\uFFFD")
	if len(message) > maxMessageBytes {
		message = head(message, maxMessageBytes) + "…"
	}
	return &toolsv1.CallResult{
		Error:     &toolsv1.CallError{Code: string(err.Code), Message: message, Advice: err.Code.Advice(), Problems: err.Problems},
		Artifacts: err.Artifacts,
	}
}

// withStruct adds the output as a message, unless it has a number that no double comes near.
func withStruct(result *toolsv1.CallResult) *toolsv1.CallResult {
	if output := new(structpb.Struct); result.Error == nil && protojson.Unmarshal([]byte(result.OutputJson), output) == nil {
		result.Output = output
	}
	return result
}

// shape checks what a call made, and stages what is too large for a model.
func (p *passage) shape(ctx context.Context, made *call.Result) *toolsv1.CallResult {
	result := &toolsv1.CallResult{Artifacts: made.Artifacts}
	err := p.setOutput(ctx, result, made.Output)
	if err == nil {
		err = p.setMedia(ctx, result, made.Media)
	}
	if err != nil {
		err.Artifacts = result.Artifacts
		return failed(err)
	}
	return result
}

func (p *passage) setOutput(ctx context.Context, result *toolsv1.CallResult, output any) *call.Error {
	text, err := encode(output)
	if err != nil {
		return call.Errorf(call.InvalidOutput, "the output of %s is not JSON: %v", p.Pack.Name, err)
	}
	if len(text) > maxStagedBytes {
		return call.Errorf(call.Limit, "the call was made, but its output has %d bytes, and the limit is %d MiB", len(text), maxStagedBytes>>20)
	}
	value, err := pack.Decode(text)
	if err != nil {
		return call.Errorf(call.InvalidOutput, "the output of %s cannot be read: %v", p.Pack.Name, err)
	}
	if problems := p.Pack.Output.Validate(value); len(problems) > 0 {
		return call.Misfit(call.InvalidOutput, "the output does not fit the schema of "+p.Pack.Name, problems)
	}
	if size := len(text); size > maxOutputBytes {
		whole, err := p.stage(ctx, result, "result.json", text)
		if err != nil {
			return notStaged("its output", size, err)
		}
		if text = shrink(value, p.Pack.Output, whole.Id); text == nil {
			return call.Errorf(call.Limit, "the call was made, but its output has %d bytes, and cannot be cut to the limit of %d KiB; all of it is in artifact %s",
				size, maxOutputBytes>>10, whole.Id)
		}
	}
	result.OutputJson = string(text)
	return nil
}

func (p *passage) setMedia(ctx context.Context, result *toolsv1.CallResult, all []*toolsv1.Media) *call.Error {
	room := maxMediaBytes
	for _, media := range all {
		if len(media.Data) <= room && len(result.Media) < maxMedia {
			result.Media, room = append(result.Media, media), room-len(media.Data)
		} else if _, err := p.stage(ctx, result, media.Name, media.Data); err != nil {
			return notStaged(fileName(media.Name), len(media.Data), err)
		}
	}
	return nil
}

func notStaged(what string, size int, err error) *call.Error {
	return call.Errorf(call.Limit, "the call was made, but %s is too large to return (%d bytes), and could not be staged: %s", what, size, call.Explain(err).Message)
}

// forRepeats encodes a result for the gate to keep. Media that would not fit there become artifacts.
func (p *passage) forRepeats(ctx context.Context, result *toolsv1.CallResult) []byte {
	kept := result
	if proto.Size(result) > maxKeptBytes {
		for _, media := range result.Media {
			if _, err := p.stage(ctx, result, media.Name, media.Data); err != nil {
				return nil
			}
		}
		kept = &toolsv1.CallResult{OutputJson: result.OutputJson, Artifacts: result.Artifacts, Error: result.Error}
	}
	encoded, err := proto.Marshal(kept)
	if err != nil || len(encoded) > maxKeptBytes {
		return nil
	}
	return encoded
}

// unjudged stands for a result whose task may have been labelled meanwhile. A repeat of a write gets it from the gate.
func unjudged(result *toolsv1.CallResult) *toolsv1.CallResult {
	const why = "the API did not say whether this key may see its result"
	if result.GetError().GetCode() == string(call.OutcomeUnknown) {
		return failed(call.Errorf(call.OutcomeUnknown, "the call was begun, and may have happened; %s", why))
	}
	return failed(call.Errorf(call.Unavailable, "the call was made, but %s; call again with the same arguments", why))
}

// withhold stages a result that its caller may not see. It does not tell a success from a failure, which could say as much.
func (p *passage) withhold(ctx context.Context, result *toolsv1.CallResult, labels []string) *toolsv1.CallResult {
	withheld := failed(call.Errorf(call.Withheld, "the call was made, but %s", notCleared(labels)))
	if result.GetError().GetCode() == string(call.OutcomeUnknown) {
		withheld = failed(call.Errorf(call.OutcomeUnknown, "the call was begun, and may have happened; %s", notCleared(labels)))
	}
	withheld.Artifacts = result.Artifacts
	files := append([]*toolsv1.Media{{Name: "result.json", Data: []byte(result.OutputJson)}}, result.Media...)
	if result.Error != nil {
		files[0].Data = []byte(protojson.Format(&toolsv1.CallResult{Error: result.Error}))
	}
	for _, file := range files {
		if _, err := p.stage(ctx, withheld, file.Name, file.Data); err != nil {
			withheld.Error.Message += "; its result could not be staged"
			break
		}
	}
	// As in the API's own replies, such a key gets an artifact's id alone.
	shown := make([]*toolsv1.CallArtifact, len(withheld.Artifacts))
	for i, artifact := range withheld.Artifacts {
		shown[i] = &toolsv1.CallArtifact{Id: artifact.Id}
	}
	withheld.Artifacts = shown
	return withheld
}
