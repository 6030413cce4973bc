package hostagent

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"syscall"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/gen/guestv1"
	"github.com/glovebox-dev/glovebox/internal/gen/hostv1"
	"github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1"
	"github.com/glovebox-dev/glovebox/services/hostagent/guestconn"
)

// SurveyOutputs passes on the guest's word, in no more space than the request allows.
func (h handler) SurveyOutputs(ctx context.Context, r *hostv1.SurveyOutputsRequest) (*hostv1.Outputs, error) {
	folder := &gloveboxv1.ReadFileRequest{SandboxId: r.SandboxId, Path: "/outputs", User: r.User}
	call := &guestv1.FileCall{Op: guestv1.FileOp_FILE_OP_SURVEY, Survey: &guestv1.SurveyLimits{
		Entries: r.MaxEntries, Depth: r.MaxDepth, Files: r.MaxFiles, FileBytes: r.MaxFileBytes, Bytes: r.MaxBytes,
	}}
	outputs := &hostv1.Outputs{}
	err := fileHandler{h.table}.each(ctx, folder, call, func(reply *guestv1.Reply) error {
		if len(outputs.Entries)+len(reply.Files) > int(r.MaxEntries) || len(reply.Files) == 0 && !reply.Done {
			return connect.NewError(connect.CodeAborted, guestconn.ErrBroken)
		}
		for _, file := range reply.Files {
			entry := &hostv1.OutputEntry{
				// A copy, so that a long name is not held whole.
				Path: append([]byte(nil), file.Path[:min(len(file.Path), int(r.MaxPathBytes)+1)]...),
				Type: fileTypes[file.Mode&syscall.S_IFMT], Size: file.Size,
			}
			if len(file.Sha256) == sha256.Size {
				entry.Sha256 = hex.EncodeToString(file.Sha256)
			}
			outputs.Entries = append(outputs.Entries, entry)
		}
		outputs.More = reply.More
		return nil
	})
	return outputs, err
}
