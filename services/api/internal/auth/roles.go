package auth

import (
	"slices"
	"strings"

	"connectrpc.com/connect"

	"github.com/glovebox-dev/glovebox/internal/fault"
	api "github.com/glovebox-dev/glovebox/sdk/go/gen/gloveboxv1/gloveboxv1connect"
	"github.com/glovebox-dev/glovebox/services/api/internal/store"
)

// rule says which keys may call a procedure. The zero rule admits none.
type rule struct {
	roles    []string
	operator bool
	// unbounded leaves out an admin's key that has a ceiling.
	unbounded bool
}

var (
	readers   = rule{roles: []string{Admin, Runner, Approver, Auditor}}
	runners   = rule{roles: []string{Admin, Runner}}
	approvers = rule{roles: []string{Admin, Approver}}
	reviewers = rule{roles: []string{Admin, Approver, Auditor}}
	workers   = rule{roles: []string{Admin, Runner, Approver}}
	spenders  = rule{roles: []string{Admin, Runner, Auditor}}
	auditors  = rule{roles: []string{Admin, Auditor}, unbounded: true}
	admins    = rule{roles: []string{Admin}, unbounded: true}
	operators = rule{roles: []string{Admin}, operator: true, unbounded: true}
	scalers   = rule{roles: []string{Admin, Autoscaler}, operator: true, unbounded: true}
)

// rules is the whole of role-based access for a key alone: a procedure that is missing here is
// refused to everyone. Agent keys are for the tool layer, and appear only in delegatedRules.
var rules = map[string]rule{
	api.RunServiceCreateRunProcedure:     runners,
	api.RunServiceStreamRunProcedure:     runners,
	api.RunServiceAttachRunProcedure:     runners,
	api.RunServiceWriteRunInputProcedure: runners,
	api.RunServiceResizeRunProcedure:     runners,
	api.RunServiceSignalRunProcedure:     runners,
	api.RunServiceGetRunProcedure:        readers, // Output goes only to the task's key and to admins.
	api.RunServiceListRunsProcedure:      readers,

	api.SandboxServiceCreateSandboxProcedure: runners,
	api.SandboxServiceExtendSandboxProcedure: runners,
	api.SandboxServiceKillSandboxProcedure:   runners,
	api.SandboxServiceGetSandboxProcedure:    readers,
	api.SandboxServiceListSandboxesProcedure: readers,
	api.SandboxServicePauseSandboxProcedure:  runners,
	api.SandboxServiceResumeSandboxProcedure: runners,
	api.SandboxServiceForkSandboxProcedure:   runners,

	api.SnapshotServiceCreateSnapshotProcedure: runners,
	api.SnapshotServiceDeleteSnapshotProcedure: runners,
	api.SnapshotServiceGetSnapshotProcedure:    readers,
	api.SnapshotServiceListSnapshotsProcedure:  readers,

	api.FileServiceReadFileProcedure:    runners,
	api.FileServiceWriteFileProcedure:   runners,
	api.FileServiceReadFolderProcedure:  runners,
	api.FileServiceWriteFolderProcedure: runners,
	api.FileServiceAddInputProcedure:    runners,
	api.FileServiceStatFileProcedure:    runners,
	api.FileServiceListFilesProcedure:   runners,
	api.FileServiceMakeFolderProcedure:  runners,
	api.FileServiceMoveFileProcedure:    runners,
	api.FileServiceRemoveFileProcedure:  runners,
	api.FileServiceWatchFilesProcedure:  runners,

	api.PortServiceCreatePreviewProcedure:  runners,
	api.PortServiceDeletePreviewProcedure:  runners,
	api.PortServiceListPreviewsProcedure:   readers,
	api.PortServiceGetPreviewSiteProcedure: readers,
	api.PortServiceListPortsProcedure:      runners,
	api.PortServiceForwardPortProcedure:    runners,

	api.MetricServiceListSamplesProcedure: readers,

	api.VolumeServiceCreateVolumeProcedure: runners,
	api.VolumeServiceSaveVolumeProcedure:   runners,
	api.VolumeServiceDeleteVolumeProcedure: runners,
	api.VolumeServiceGetVolumeProcedure:    readers,
	api.VolumeServiceListVolumesProcedure:  readers,

	api.InterpreterServiceRunCellProcedure:       runners,
	api.InterpreterServiceStreamCellProcedure:    runners,
	api.InterpreterServiceAttachCellProcedure:    runners,
	api.InterpreterServiceInterruptCellProcedure: runners,
	api.InterpreterServiceCreateKernelProcedure:  runners,
	api.InterpreterServiceListKernelsProcedure:   runners,
	api.InterpreterServiceRestartKernelProcedure: runners,
	api.InterpreterServiceDeleteKernelProcedure:  runners,

	api.TaskServiceCreateTaskProcedure: runners,
	api.TaskServiceStopTaskProcedure:   runners,
	api.TaskServiceGetTaskProcedure:    readers,
	api.TaskServiceListTasksProcedure:  readers,

	api.PolicyServicePutPolicyProcedure:     admins,
	api.PolicyServiceDeletePolicyProcedure:  admins,
	api.PolicyServiceApplyPolicyProcedure:   admins,
	api.PolicyServiceSuggestPolicyProcedure: runners,
	api.PolicyServiceGetPolicyProcedure:     readers,
	api.PolicyServiceListPoliciesProcedure:  readers,
	api.PolicyServiceCheckPolicyProcedure:   readers,

	api.PolicyServiceCheckEgressProcedure:        readers,
	api.PolicyServiceSuggestRuleProcedure:        readers,
	api.PolicyServiceGetEffectivePolicyProcedure: readers,

	api.InputServiceCreateInputProcedure: admins,
	api.InputServiceDeleteInputProcedure: admins,
	api.InputServiceListInputsProcedure:  readers,

	api.ApprovalServiceListApprovalsProcedure:    readers,
	api.ApprovalServiceGetApprovalProcedure:      readers,
	api.ApprovalServiceReadApprovalBodyProcedure: readers,
	api.ApprovalServiceApproveProcedure:          approvers,
	api.ApprovalServiceDenyProcedure:             approvers,

	api.RuleServicePutRulesProcedure: admins,
	api.RuleServiceGetRulesProcedure: reviewers,

	api.ArtifactServiceListArtifactsProcedure:   readers,
	api.ArtifactServiceGetArtifactProcedure:     readers,
	api.ArtifactServiceReadArtifactProcedure:    readers,
	api.ArtifactServicePromoteArtifactProcedure: workers,
	api.ArtifactServiceRejectArtifactProcedure:  workers,

	api.WebhookServiceCreateWebhookProcedure: admins,
	api.WebhookServiceListWebhooksProcedure:  admins,
	api.WebhookServiceDeleteWebhookProcedure: admins,

	api.EventServiceWatchEventsProcedure: readers,

	api.AuditServiceListEntriesProcedure:   auditors,
	api.AuditServiceFollowEntriesProcedure: auditors,
	api.AuditServiceGetCheckpointProcedure: auditors,
	api.AuditServiceExportAuditProcedure:   auditors,
	api.AuditServiceGetReceiptProcedure:    auditors,
	api.AuditServiceGetAuditKeyProcedure:   readers,

	api.AuditServiceGetEntryCountsProcedure: auditors,
	api.AuditServiceGetProofsProcedure:      auditors,

	api.UsageServiceGetUsageProcedure:        spenders, // A key that does not audit gets only its own.
	api.UsageServiceGetInvoiceProcedure:      auditors,
	api.UsageServiceGetPriceBookProcedure:    readers,
	api.UsageServiceGetLedgerStatusProcedure: operators,

	api.FleetServiceListHostsProcedure:    scalers,
	api.FleetServiceGetHostProcedure:      scalers,
	api.FleetServiceCordonHostProcedure:   operators,
	api.FleetServiceDrainHostProcedure:    scalers,
	api.FleetServiceUncordonHostProcedure: operators,

	api.FleetServiceCreateHostTokenProcedure: scalers,
	api.FleetServiceRemoveHostProcedure:      scalers,

	// A name is the whole tenant's, so whoever moves it chooses what every key's sandboxes run.
	api.TemplateServiceUploadLayerProcedure:    admins,
	api.TemplateServiceImportTemplateProcedure: admins,
	api.TemplateServiceBuildTemplateProcedure:  admins,
	api.TemplateServiceDeleteTemplateProcedure: admins,
	api.TemplateServiceGetTemplateProcedure:    readers,
	api.TemplateServiceListTemplatesProcedure:  readers,

	api.KeyServiceCreateKeyProcedure: admins,
	api.KeyServiceListKeysProcedure:  admins,
	api.KeyServiceRevokeKeyProcedure: admins,
	api.KeyServiceStopKeyProcedure:   admins,
	api.KeyServiceResumeKeyProcedure: admins,

	api.ConsoleServiceCreateConsoleLinkProcedure: readers,
	api.ConsoleServiceGetIdentityProcedure:       readers,

	api.MemberServiceListMembersProcedure:   admins,
	api.MemberServiceBlockMemberProcedure:   admins,
	api.MemberServiceUnblockMemberProcedure: admins,
	api.MemberServicePutGroupProcedure:      admins,
	api.MemberServiceListGroupsProcedure:    admins,
	api.MemberServiceDeleteGroupProcedure:   admins,

	api.SecretServicePutSecretProcedure:    admins,
	api.SecretServiceGetSecretProcedure:    admins,
	api.SecretServiceListSecretsProcedure:  admins,
	api.SecretServiceDeleteSecretProcedure: admins,

	api.TenantServiceCreateTenantProcedure: operators,
	api.TenantServiceGetTenantProcedure:    readers,
	api.TenantServiceListTenantsProcedure:  readers,
	api.TenantServiceStopTenantProcedure:   admins,
	api.TenantServiceResumeTenantProcedure: admins,
	// These two need an operator as well, but for a few settings. The domain checks
	// that, after it has answered not_found for another tenant's name.
	api.TenantServiceUpdateTenantProcedure: admins,
	api.TenantServiceDeleteTenantProcedure: admins,
}

// brakes are the procedures that end what a runaway key does.
var brakes = []string{
	api.KeyServiceRevokeKeyProcedure, api.KeyServiceStopKeyProcedure, api.TenantServiceStopTenantProcedure, api.TaskServiceStopTaskProcedure,
	api.MemberServiceBlockMemberProcedure,
	// The tool layer needs these to revoke a pack or delete a credential.
	api.CallServiceGetCallerProcedure, api.CallServiceRecordToolChangeProcedure,
}

// openWhileStopped reports whether a stopped key may call a method: one that only reads,
// one of the two for which the domain decides whether the key may use it on itself,
// or one that records a tool call, which the domain refuses.
func openWhileStopped(method string) bool {
	reading := []string{"Get", "List", "Read", "Watch", "Attach", "Stat", "Check", "Suggest", "Follow", "Export"}
	return method == "StopKey" || method == "ResumeKey" || method == "BeginCall" || method == "EndCall" ||
		slices.ContainsFunc(reading, func(verb string) bool { return strings.HasPrefix(method, verb) })
}

// Procedures lists, in order and without the first slash, what p may call.
func Procedures(p *Principal) (admitted []string) {
	for procedure := range rules {
		if Authorize(p, procedure) == nil {
			admitted = append(admitted, procedure[1:])
		}
	}
	slices.Sort(admitted)
	return admitted
}

// Authorize returns an error unless p may call procedure.
func Authorize(p *Principal, procedure string) error {
	if p == nil {
		return fault.New(connect.CodeUnauthenticated, "this call needs a key")
	}
	need := rules[procedure]
	if p.Delegated {
		need = delegatedRules[procedure]
	}
	hasRole := slices.Contains(need.roles, p.Role) && (p.Operator || !need.operator || p.Role == Autoscaler) // Only an operator makes such a key.
	method := procedure[strings.LastIndexByte(procedure, '/')+1:]
	if hasRole && (!need.unbounded || p.Role != Admin || p.Administers()) {
		if p.Stopped() && !openWhileStopped(method) {
			return store.KeyStopped(p.KeyID)
		}
		return nil
	}
	switch {
	case hasRole:
		return DenyRole("%s needs an admin's key without a ceiling; this key has one", method)
	case len(need.roles) == 0 && p.Delegated:
		return DenyRole("the tool layer may not call %s", method)
	case len(need.roles) == 0 && IsProcedure(procedure):
		return DenyRole("only the tool layer may call %s", method)
	case len(need.roles) == 0:
		return DenyRole("no role may call %s", method)
	case need.operator:
		return DenyRole("%s needs an operator's key", method)
	default:
		return DenyRole("%s needs a key with role %s; this key's role is %s", method, strings.Join(need.roles, " or "), p.Role)
	}
}
