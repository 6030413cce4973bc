package auth

import (
	"crypto/sha256"
	"crypto/subtle"
	"encoding/hex"
	"errors"

	"github.com/glovebox-dev/glovebox/internal/fault"
	api "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
)

// DelegateHeader carries the tool layer's token, beside the key that it acts with.
const DelegateHeader = "Glovebox-Delegate"

// ToolTokens are the hashes of the tokens that the tool layer may present.
type ToolTokens [][]byte

// ParseToolTokens reads hashes in hex. Its error quotes none, since it may be a token given by mistake.
func ParseToolTokens(hashes []string) (tokens ToolTokens, err error) {
	for _, text := range hashes {
		hash, err := hex.DecodeString(text)
		if err != nil || len(hash) != sha256.Size {
			return nil, errors.New("--tools-token-sha256 takes the SHA-256 of the tool layer's token, as 64 hexadecimal digits")
		}
		tokens = append(tokens, hash)
	}
	return tokens, nil
}

// Has reports whether token is one of them, in a time that does not depend on how near it is.
func (t ToolTokens) Has(token string) bool {
	presented, matches := Hash(token), 0
	for _, hash := range t {
		matches |= subtle.ConstantTimeCompare(hash, presented[:])
	}
	return matches == 1 && token != ""
}

// BadToken refuses a token that is not the tool layer's. It is not `unauthenticated`, which would blame the key.
func BadToken() error {
	return fault.Denied("%s is not the tool layer's token; an operator gives the API its hash with --tools-token-sha256", DelegateHeader)
}

var (
	everyone = rule{roles: []string{Admin, Runner, Agent, Approver, Auditor}}
	callers  = rule{roles: []string{Admin, Runner, Agent}}
)

// delegatedRules take the place of rules when the tool layer acts with a key. They have what
// doing a call takes, and no more. The domain lets it make a sandbox only for a call that is under way.
var delegatedRules = map[string]rule{
	api.CallServiceGetCallerProcedure:        everyone,
	api.CallServiceBeginCallProcedure:        callers,
	api.CallServiceKeepCallProcedure:         callers,
	api.CallServiceCheckCallRequestProcedure: callers,
	api.CallServiceEndCallProcedure:          callers,
	api.CallServiceStageCallResultProcedure:  callers,
	api.CallServiceRecordToolChangeProcedure: admins,

	api.RunServiceCreateRunProcedure:     callers,
	api.RunServiceStreamRunProcedure:     callers,
	api.RunServiceAttachRunProcedure:     callers,
	api.RunServiceWriteRunInputProcedure: callers,
	api.RunServiceSignalRunProcedure:     callers,
	api.RunServiceGetRunProcedure:        callers,

	api.SandboxServiceCreateSandboxProcedure: callers,
	api.SandboxServiceGetSandboxProcedure:    callers,
	api.SandboxServiceExtendSandboxProcedure: callers,
	api.SandboxServiceKillSandboxProcedure:   callers,

	api.FileServiceReadFileProcedure:    callers,
	api.FileServiceWriteFileProcedure:   callers,
	api.FileServiceReadFolderProcedure:  callers,
	api.FileServiceWriteFolderProcedure: callers,
	api.FileServiceAddInputProcedure:    callers,
	api.FileServiceStatFileProcedure:    callers,
	api.FileServiceListFilesProcedure:   callers,
	api.FileServiceMakeFolderProcedure:  callers,
	api.FileServiceMoveFileProcedure:    callers,
	api.FileServiceRemoveFileProcedure:  callers,

	api.TaskServiceGetTaskProcedure:          callers,
	api.ApprovalServiceGetApprovalProcedure:  callers,
	api.ArtifactServiceGetArtifactProcedure:  callers,
	api.ArtifactServiceReadArtifactProcedure: callers,
	api.PolicyServiceCheckPolicyProcedure:    callers,

	// The terms of a pack's approval are checked against these.
	api.TenantServiceGetTenantProcedure: admins,
	api.KeyServiceListKeysProcedure:     admins,
}

// reports are the procedures that say what becomes of a call. They are never throttled, since one key
// could then leave the outcome of another's unknown. The call was counted when it began.
var reports = []string{api.CallServiceKeepCallProcedure, api.CallServiceEndCallProcedure}
