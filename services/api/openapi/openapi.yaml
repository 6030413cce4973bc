# Generated from proto/ by `make generate`. Do not edit.

openapi: 3.0.3
info:
    title: Glovebox
    version: v1
paths:
    /v1/approvals:
        get:
            tags:
                - ApprovalService
            description: ListApprovals lists approvals, newest first, without a request's headers and body, a call's arguments or an execution's policy.
            operationId: ApprovalService_ListApprovals
            parameters:
                - name: pageSize
                  in: query
                  description: At most this many items. Default 100.
                  schema:
                    type: integer
                    format: uint32
                - name: pageToken
                  in: query
                  description: The `next_page_token` of the previous page.
                  schema:
                    type: string
                - name: state
                  in: query
                  description: 'Default: any.'
                  schema:
                    type: string
                - name: taskId
                  in: query
                  schema:
                    type: string
                - name: sandboxId
                  in: query
                  schema:
                    type: string
                - name: withCovered
                  in: query
                  description: Also list the requests that an execution's or a call's grant covered, each as an approval of its own.
                  schema:
                    type: boolean
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListApprovalsResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/approvals/{id}:
        get:
            tags:
                - ApprovalService
            description: GetApproval returns all that an approver should know.
            operationId: ApprovalService_GetApproval
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
                - name: wait
                  in: query
                  description: Wait up to this long while it is pending.
                  schema:
                    pattern: ^-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,9})?s$
                    type: string
                    description: Represents a a duration between -315,576,000,000s and 315,576,000,000s (around 10000 years). Precision is in nanoseconds. 1 nanosecond is represented as 0.000000001s
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Approval'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/approvals/{id}/approve:
        post:
            tags:
                - ApprovalService
            description: Approve adds the caller's consent. The approval stays pending while it needs another's.
            operationId: ApprovalService_Approve
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/ApproveRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Approval'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/approvals/{id}/body:
        get:
            tags:
                - ApprovalService
            description: ReadApprovalBody returns up to 4 MiB of a held request's body, or of a call's arguments.
            operationId: ApprovalService_ReadApprovalBody
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
                - name: offset
                  in: query
                  schema:
                    type: integer
                    format: uint32
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ApprovalBody'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/approvals/{id}/deny:
        post:
            tags:
                - ApprovalService
            description: Deny refuses a pending approval, or withdraws a grant that has not been spent.
            operationId: ApprovalService_Deny
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/DenyRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Approval'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/artifacts:
        get:
            tags:
                - ArtifactService
            description: ListArtifacts lists artifacts, newest first. A runner sees those of its own tasks.
            operationId: ArtifactService_ListArtifacts
            parameters:
                - name: pageSize
                  in: query
                  description: At most this many items. Default 100.
                  schema:
                    type: integer
                    format: uint32
                - name: pageToken
                  in: query
                  description: The `next_page_token` of the previous page.
                  schema:
                    type: string
                - name: state
                  in: query
                  description: 'Default: any.'
                  schema:
                    type: string
                - name: taskId
                  in: query
                  schema:
                    type: string
                - name: runId
                  in: query
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListArtifactsResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/artifacts/{id}:
        get:
            tags:
                - ArtifactService
            description: GetArtifact describes one artifact.
            operationId: ArtifactService_GetArtifact
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Artifact'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/artifacts/{id}/promote:
        post:
            tags:
                - ArtifactService
            description: |-
                PromoteArtifact asks the gate to publish an artifact, and approves that if the
                 caller may. If the reply is still `staged`, its `approval_id` names what it waits for.
            operationId: ArtifactService_PromoteArtifact
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/PromoteArtifactRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Artifact'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/artifacts/{id}/reject:
        post:
            tags:
                - ArtifactService
            description: RejectArtifact deletes a staged artifact's bytes.
            operationId: ArtifactService_RejectArtifact
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/RejectArtifactRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Artifact'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/audit/checkpoint:
        get:
            tags:
                - AuditService
            description: GetCheckpoint signs the log as it is now. Keep it, to check later that nothing before it has changed.
            operationId: AuditService_GetCheckpoint
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Checkpoint'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/audit/counts:
        get:
            tags:
                - AuditService
            description: GetEntryCounts counts a task's entries, or all, by type. One call counts at most 100,000.
            operationId: AuditService_GetEntryCounts
            parameters:
                - name: taskId
                  in: query
                  description: Empty counts the whole log.
                  schema:
                    type: string
                - name: start
                  in: query
                  description: The number to start at. Pass an earlier reply's `next` to count only what that did not.
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/EntryCounts'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/audit/entries:
        get:
            tags:
                - AuditService
            description: ListEntries lists entries in the order of the log, oldest first.
            operationId: AuditService_ListEntries
            parameters:
                - name: pageSize
                  in: query
                  description: At most this many items. Default 100.
                  schema:
                    type: integer
                    format: uint32
                - name: pageToken
                  in: query
                  description: The `next_page_token` of the previous page.
                  schema:
                    type: string
                - name: taskId
                  in: query
                  schema:
                    type: string
                - name: sandboxId
                  in: query
                  schema:
                    type: string
                - name: runId
                  in: query
                  schema:
                    type: string
                - name: keyId
                  in: query
                  description: The key that caused it.
                  schema:
                    type: string
                - name: type
                  in: query
                  description: One type, such as `egress.denied`, or a family, such as `egress.*`.
                  schema:
                    type: string
                - name: since
                  in: query
                  description: Only entries with a time from `since` on, and before `until`.
                  schema:
                    type: string
                    format: date-time
                - name: until
                  in: query
                  schema:
                    type: string
                    format: date-time
                - name: newestFirst
                  in: query
                  schema:
                    type: boolean
                - name: types
                  in: query
                  description: Further types or families. An entry may be of any of these, or of `type`.
                  schema:
                    type: array
                    items:
                        type: string
                - name: exceptTypes
                  in: query
                  description: Types or families to leave out.
                  schema:
                    type: array
                    items:
                        type: string
                - name: search
                  in: query
                  description: Words that must each occur, in any case, in the entry's type, one of its ids or the value of a detail.
                  schema:
                    type: string
                - name: start
                  in: query
                  description: 'The number to start at: the lowest, or with `newest_first` the highest. A `page_token` goes before it.'
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListEntriesResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/audit/key:
        get:
            tags:
                - AuditService
            description: GetAuditKey returns the key that verifies checkpoints.
            operationId: AuditService_GetAuditKey
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/AuditKey'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/audit/proofs:
        get:
            tags:
                - AuditService
            description: GetProofs returns entries as they were hashed, with the proofs that a new checkpoint includes them.
            operationId: AuditService_GetProofs
            parameters:
                - name: numbers
                  in: query
                  schema:
                    type: array
                    items:
                        type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Proofs'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/cells/{id}/interrupt:
        post:
            tags:
                - InterpreterService
            description: |-
                InterruptCell stops a cell that runs or waits for its turn. The kernel keeps its state.
                 It does nothing to a cell that has finished.
            operationId: InterpreterService_InterruptCell
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/InterruptCellRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/InterruptCellResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/console-links:
        post:
            tags:
                - ConsoleService
            description: CreateConsoleLink makes a link that signs one browser in, once, as the calling key.
            operationId: ConsoleService_CreateConsoleLink
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/CreateConsoleLinkRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ConsoleLink'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/egress-checks:
        post:
            tags:
                - PolicyService
            description: |-
                CheckEgress says what egress would do with a request. It sends nothing and resolves no name, so it
                 cannot know what the address guard would say. Nor does it ask the gate, or count against `limits`.
            operationId: PolicyService_CheckEgress
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/CheckEgressRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/EgressVerdict'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/groups:
        get:
            tags:
                - MemberService
            description: ListGroups lists the groups that have a role, by name.
            operationId: MemberService_ListGroups
            parameters:
                - name: tenant
                  in: query
                  description: Default the caller's. Only an operator names another.
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListGroupsResponse'
                default:
                    $ref: "#/components/responses/Failure"
        put:
            tags:
                - MemberService
            description: PutGroup gives the members of one of the provider's groups a role in the tenant.
            operationId: MemberService_PutGroup
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/PutGroupRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Group'
                default:
                    $ref: "#/components/responses/Failure"
        delete:
            tags:
                - MemberService
            description: DeleteGroup takes a group's role away, also from those who are signed in.
            operationId: MemberService_DeleteGroup
            parameters:
                - name: name
                  in: query
                  schema:
                    type: string
                - name: tenant
                  in: query
                  description: Default the caller's. Only an operator names another.
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/DeleteGroupResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/host-tokens:
        post:
            tags:
                - FleetService
            description: CreateHostToken makes a token with which one host can join the cell. Only this reply holds it.
            operationId: FleetService_CreateHostToken
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/CreateHostTokenRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/HostToken'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/hosts:
        get:
            tags:
                - FleetService
            description: ListHosts lists the live hosts, and apart from them the cordoned ones that are down.
            operationId: FleetService_ListHosts
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListHostsResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/hosts/{host}:
        get:
            tags:
                - FleetService
            description: GetHost returns a host that is live or cordoned, with its `residents`.
            operationId: FleetService_GetHost
            parameters:
                - name: host
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Host'
                default:
                    $ref: "#/components/responses/Failure"
        delete:
            tags:
                - FleetService
            description: RemoveHost voids the certificates of a host that joined. Its sandboxes become `lost`. A repeat changes nothing.
            operationId: FleetService_RemoveHost
            parameters:
                - name: host
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/RemoveHostResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/hosts/{host}/cordon:
        post:
            tags:
                - FleetService
            description: |-
                CordonHost has a host refuse new sandboxes and empty its warm pools. Its sandboxes go on.
                 It stops a drain that is under way.
            operationId: FleetService_CordonHost
            parameters:
                - name: host
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/CordonHostRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Host'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/hosts/{host}/drain:
        post:
            tags:
                - FleetService
            description: |-
                DrainHost cordons a host, and begins to move its sandboxes to others. Those that cannot be moved
                 are left to end. A repeat only replaces the deadline.
            operationId: FleetService_DrainHost
            parameters:
                - name: host
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/DrainHostRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Host'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/hosts/{host}/uncordon:
        post:
            tags:
                - FleetService
            description: UncordonHost puts a host back in service, and ends any drain. A host that is down learns of it when it is back.
            operationId: FleetService_UncordonHost
            parameters:
                - name: host
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/UncordonHostRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Host'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/identity:
        get:
            tags:
                - ConsoleService
            description: GetIdentity returns the caller, and what it may call.
            operationId: ConsoleService_GetIdentity
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Identity'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/inputs:
        get:
            tags:
                - InputService
            description: ListInputs lists stored inputs, newest first.
            operationId: InputService_ListInputs
            parameters:
                - name: pageSize
                  in: query
                  description: At most this many items. Default 100.
                  schema:
                    type: integer
                    format: uint32
                - name: pageToken
                  in: query
                  description: The `next_page_token` of the previous page.
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListInputsResponse'
                default:
                    $ref: "#/components/responses/Failure"
        post:
            tags:
                - InputService
            description: CreateInput stores a file. Every task that is given it carries its label.
            operationId: InputService_CreateInput
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/CreateInputRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/StoredInput'
                default:
                    $ref: "#/components/responses/Failure"
            parameters:
                - $ref: "#/components/parameters/IdempotencyKey"
    /v1/inputs/{id}:
        delete:
            tags:
                - InputService
            description: DeleteInput forgets a stored input. Sandboxes keep their copies, and tasks their labels.
            operationId: InputService_DeleteInput
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/DeleteInputResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/invoice:
        get:
            tags:
                - UsageService
            description: GetInvoice prices a month. REST also has it as CSV, at GET /v1/invoice.csv.
            operationId: UsageService_GetInvoice
            parameters:
                - name: tenant
                  in: query
                  description: Default the caller's. Only an operator names another.
                  schema:
                    type: string
                - name: month
                  in: query
                  description: 'As YYYY-MM. Default: this month so far.'
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Invoice'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/keys:
        get:
            tags:
                - KeyService
            description: ListKeys lists keys, newest first.
            operationId: KeyService_ListKeys
            parameters:
                - name: pageSize
                  in: query
                  description: At most this many items. Default 100.
                  schema:
                    type: integer
                    format: uint32
                - name: pageToken
                  in: query
                  description: The `next_page_token` of the previous page.
                  schema:
                    type: string
                - name: tenant
                  in: query
                  description: Default the caller's. Only an operator names another.
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListKeysResponse'
                default:
                    $ref: "#/components/responses/Failure"
        post:
            tags:
                - KeyService
            description: CreateKey makes a key. Only this reply holds its secret.
            operationId: KeyService_CreateKey
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/CreateKeyRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Key'
                default:
                    $ref: "#/components/responses/Failure"
            parameters:
                - $ref: "#/components/parameters/IdempotencyKey"
    /v1/keys/{id}:
        delete:
            tags:
                - KeyService
            description: RevokeKey makes a key useless and ends its open streams.
            operationId: KeyService_RevokeKey
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Key'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/keys/{id}/resume:
        post:
            tags:
                - KeyService
            description: ResumeKey lets a stopped key work again. Nothing that the stop ended comes back.
            operationId: KeyService_ResumeKey
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/ResumeKeyRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Key'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/keys/{id}/stop:
        post:
            tags:
                - KeyService
            description: |-
                StopKey kills the sandboxes of a key's tasks, voids their grants, denies what
                 they wait for, and refuses them new work. With `unavailable`, repeat it.
            operationId: KeyService_StopKey
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/StopKeyRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Key'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/ledger:
        get:
            tags:
                - UsageService
            description: GetLedgerStatus counts the events that are in no log. It is for operators.
            operationId: UsageService_GetLedgerStatus
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/LedgerStatus'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/members:
        get:
            tags:
                - MemberService
            description: ListMembers lists those who have signed in, newest first.
            operationId: MemberService_ListMembers
            parameters:
                - name: pageSize
                  in: query
                  description: At most this many items. Default 100.
                  schema:
                    type: integer
                    format: uint32
                - name: pageToken
                  in: query
                  description: The `next_page_token` of the previous page.
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListMembersResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/members/{id}/block:
        post:
            tags:
                - MemberService
            description: BlockMember signs a member out of the tenant, and keeps them out whatever their groups are.
            operationId: MemberService_BlockMember
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/BlockMemberRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Member'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/members/{id}/unblock:
        post:
            tags:
                - MemberService
            description: UnblockMember lets a member sign in again.
            operationId: MemberService_UnblockMember
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/UnblockMemberRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Member'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/policies:
        get:
            tags:
                - PolicyService
            description: ListPolicies lists stored policies by name.
            operationId: PolicyService_ListPolicies
            parameters:
                - name: pageSize
                  in: query
                  description: At most this many items. Default 100.
                  schema:
                    type: integer
                    format: uint32
                - name: pageToken
                  in: query
                  description: The `next_page_token` of the previous page.
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListPoliciesResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/policies/{name}:
        get:
            tags:
                - PolicyService
            description: GetPolicy returns a stored policy.
            operationId: PolicyService_GetPolicy
            parameters:
                - name: name
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/NamedPolicy'
                default:
                    $ref: "#/components/responses/Failure"
        put:
            tags:
                - PolicyService
            description: PutPolicy stores a policy under a name. Tasks keep the text that they were made with.
            operationId: PolicyService_PutPolicy
            parameters:
                - name: name
                  in: path
                  description: Lower-case letters, digits, dots, hyphens and underscores.
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/PutPolicyRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/NamedPolicy'
                default:
                    $ref: "#/components/responses/Failure"
        delete:
            tags:
                - PolicyService
            description: DeletePolicy forgets a stored policy.
            operationId: PolicyService_DeletePolicy
            parameters:
                - name: name
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/DeletePolicyResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/policy-checks:
        post:
            tags:
                - PolicyService
            description: CheckPolicy says by line what would keep the calling key from using a policy. It changes nothing.
            operationId: PolicyService_CheckPolicy
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/CheckPolicyRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/CheckPolicyResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/preview-site:
        get:
            tags:
                - PortService
            description: GetPreviewSite says where this instance serves previews.
            operationId: PortService_GetPreviewSite
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/PreviewSite'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/previews/{id}:
        delete:
            tags:
                - PortService
            description: DeletePreview makes a preview's token useless, and cuts its open connections.
            operationId: PortService_DeletePreview
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/DeletePreviewResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/prices:
        get:
            tags:
                - UsageService
            description: GetPriceBook returns every price, past and to come.
            operationId: UsageService_GetPriceBook
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/PriceBook'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/rules:
        get:
            tags:
                - RuleService
            description: GetRules returns them as they were written.
            operationId: RuleService_GetRules
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Rules'
                default:
                    $ref: "#/components/responses/Failure"
        put:
            tags:
                - RuleService
            description: PutRules replaces all of them. Empty text leaves none.
            operationId: RuleService_PutRules
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/PutRulesRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Rules'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/runs:
        get:
            tags:
                - RunService
            description: ListRuns lists runs without their output, newest first.
            operationId: RunService_ListRuns
            parameters:
                - name: pageSize
                  in: query
                  description: At most this many items. Default 100.
                  schema:
                    type: integer
                    format: uint32
                - name: pageToken
                  in: query
                  description: The `next_page_token` of the previous page.
                  schema:
                    type: string
                - name: sandboxId
                  in: query
                  schema:
                    type: string
                - name: taskId
                  in: query
                  schema:
                    type: string
                - name: state
                  in: query
                  description: '`running`, `finished` or `all` (the default).'
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListRunsResponse'
                default:
                    $ref: "#/components/responses/Failure"
        post:
            tags:
                - RunService
            description: |-
                CreateRun runs a command and returns its result with the first 4 MiB of
                 each stream. With `background` it returns once the command has started.
                 A run that needs an approval first is returned at once, as `waiting`.
            operationId: RunService_CreateRun
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/CreateRunRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Run'
                default:
                    $ref: "#/components/responses/Failure"
            parameters:
                - $ref: "#/components/parameters/IdempotencyKey"
    /v1/runs/{id}:
        get:
            tags:
                - RunService
            description: GetRun returns a run, with the output that was kept once it has finished.
            operationId: RunService_GetRun
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
                - name: wait
                  in: query
                  description: Wait up to this long for the run's state to change.
                  schema:
                    pattern: ^-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,9})?s$
                    type: string
                    description: Represents a a duration between -315,576,000,000s and 315,576,000,000s (around 10000 years). Precision is in nanoseconds. 1 nanosecond is represented as 0.000000001s
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Run'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/runs/{id}/input:
        post:
            tags:
                - RunService
            description: |-
                WriteRunInput writes to a run's standard input or terminal. It returns
                 when the command has room for the bytes.
            operationId: RunService_WriteRunInput
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/WriteRunInputRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/WriteRunInputResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/runs/{id}/resize:
        post:
            tags:
                - RunService
            description: ResizeRun changes the size of a run's terminal.
            operationId: RunService_ResizeRun
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/ResizeRunRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ResizeRunResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/runs/{id}/signal:
        post:
            tags:
                - RunService
            description: SignalRun signals a run's process group. KILL ends all that the command started.
            operationId: RunService_SignalRun
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/SignalRunRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/SignalRunResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/runs/{runId}/receipt:
        get:
            tags:
                - AuditService
            description: GetReceipt proves what the log says of one run that has finished.
            operationId: AuditService_GetReceipt
            parameters:
                - name: runId
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Receipt'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/sandboxes:
        get:
            tags:
                - SandboxService
            description: ListSandboxes lists sandboxes, newest first.
            operationId: SandboxService_ListSandboxes
            parameters:
                - name: pageSize
                  in: query
                  description: At most this many items. Default 100.
                  schema:
                    type: integer
                    format: uint32
                - name: pageToken
                  in: query
                  description: The `next_page_token` of the previous page.
                  schema:
                    type: string
                - name: state
                  in: query
                  description: '`live` (the default), `ended` or `all`.'
                  schema:
                    type: string
                - name: taskId
                  in: query
                  schema:
                    type: string
                - name: metadata
                  in: query
                  description: Only those whose metadata has each of these, written as NAME=value.
                  schema:
                    type: array
                    items:
                        type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListSandboxesResponse'
                default:
                    $ref: "#/components/responses/Failure"
        post:
            tags:
                - SandboxService
            description: |-
                CreateSandbox returns once the sandbox can run a command. One that needs
                 an approval first is returned at once, as `waiting`.
            operationId: SandboxService_CreateSandbox
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/CreateSandboxRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Sandbox'
                default:
                    $ref: "#/components/responses/Failure"
            parameters:
                - $ref: "#/components/parameters/IdempotencyKey"
    /v1/sandboxes/{id}:
        get:
            tags:
                - SandboxService
            description: GetSandbox returns one sandbox, live or ended.
            operationId: SandboxService_GetSandbox
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
                - name: wait
                  in: query
                  description: Wait up to this long while it is `waiting`, and then for its start.
                  schema:
                    pattern: ^-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,9})?s$
                    type: string
                    description: Represents a a duration between -315,576,000,000s and 315,576,000,000s (around 10000 years). Precision is in nanoseconds. 1 nanosecond is represented as 0.000000001s
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Sandbox'
                default:
                    $ref: "#/components/responses/Failure"
        delete:
            tags:
                - SandboxService
            description: KillSandbox ends a sandbox and its runs. Killing an ended sandbox changes nothing.
            operationId: SandboxService_KillSandbox
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Sandbox'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/sandboxes/{id}/extend:
        post:
            tags:
                - SandboxService
            description: ExtendSandbox makes a sandbox live at least `ttl` from now. Only with `exact` does it shorten a life.
            operationId: SandboxService_ExtendSandbox
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/ExtendSandboxRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Sandbox'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/sandboxes/{id}/fork:
        post:
            tags:
                - SandboxService
            description: 'ForkSandbox makes copies of a running sandbox as it is at one moment: all of them, or none.'
            operationId: SandboxService_ForkSandbox
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
                - $ref: "#/components/parameters/IdempotencyKey"
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/ForkSandboxRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ForkSandboxResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/sandboxes/{id}/pause:
        post:
            tags:
                - SandboxService
            description: |-
                PauseSandbox returns once a sandbox and its clocks stand still. If it fails,
                 the sandbox goes on running. Pausing a paused sandbox changes nothing.
            operationId: SandboxService_PauseSandbox
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/PauseSandboxRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Sandbox'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/sandboxes/{id}/resume:
        post:
            tags:
                - SandboxService
            description: |-
                ResumeSandbox returns once a paused sandbox runs again, perhaps on another host.
                 If it fails, the sandbox stays paused. Resuming a running sandbox changes nothing.
            operationId: SandboxService_ResumeSandbox
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/ResumeSandboxRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Sandbox'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/sandboxes/{sandboxId}/cells:
        post:
            tags:
                - InterpreterService
            description: RunCell runs a cell and returns all that it put out, up to 4 MiB.
            operationId: InterpreterService_RunCell
            parameters:
                - name: sandboxId
                  in: path
                  required: true
                  schema:
                    type: string
                - $ref: "#/components/parameters/IdempotencyKey"
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/RunCellRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Cell'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/sandboxes/{sandboxId}/effective-policy:
        get:
            tags:
                - PolicyService
            description: GetEffectivePolicy returns what binds a sandbox now, or would if it had not ended.
            operationId: PolicyService_GetEffectivePolicy
            parameters:
                - name: sandboxId
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/EffectivePolicy'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/sandboxes/{sandboxId}/files:
        get:
            tags:
                - FileService
            description: ListFiles lists a folder by name.
            operationId: FileService_ListFiles
            parameters:
                - name: sandboxId
                  in: path
                  required: true
                  schema:
                    type: string
                - name: path
                  in: query
                  schema:
                    type: string
                - name: user
                  in: query
                  schema:
                    type: string
                - name: pageSize
                  in: query
                  description: At most this many items. Default 1000.
                  schema:
                    type: integer
                    format: uint32
                - name: pageToken
                  in: query
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListFilesResponse'
                default:
                    $ref: "#/components/responses/Failure"
        delete:
            tags:
                - FileService
            description: RemoveFile removes a file, a link or a folder.
            operationId: FileService_RemoveFile
            parameters:
                - name: sandboxId
                  in: path
                  required: true
                  schema:
                    type: string
                - name: path
                  in: query
                  schema:
                    type: string
                - name: user
                  in: query
                  schema:
                    type: string
                - name: recursive
                  in: query
                  description: Remove a folder with all it holds.
                  schema:
                    type: boolean
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/RemoveFileResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/sandboxes/{sandboxId}/files/mkdir:
        post:
            tags:
                - FileService
            description: MakeFolder makes a folder and its parents.
            operationId: FileService_MakeFolder
            parameters:
                - name: sandboxId
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/MakeFolderRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/FileInfo'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/sandboxes/{sandboxId}/files/move:
        post:
            tags:
                - FileService
            description: MoveFile renames a file or folder.
            operationId: FileService_MoveFile
            parameters:
                - name: sandboxId
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/MoveFileRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/FileInfo'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/sandboxes/{sandboxId}/files/stat:
        get:
            tags:
                - FileService
            description: StatFile describes a path, without following a final link.
            operationId: FileService_StatFile
            parameters:
                - name: sandboxId
                  in: path
                  required: true
                  schema:
                    type: string
                - name: path
                  in: query
                  schema:
                    type: string
                - name: user
                  in: query
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/FileInfo'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/sandboxes/{sandboxId}/kernels:
        get:
            tags:
                - InterpreterService
            description: ListKernels lists a sandbox's kernels, oldest first. A default one is there from its first use.
            operationId: InterpreterService_ListKernels
            parameters:
                - name: sandboxId
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListKernelsResponse'
                default:
                    $ref: "#/components/responses/Failure"
        post:
            tags:
                - InterpreterService
            description: CreateKernel starts a kernel with a state of its own.
            operationId: InterpreterService_CreateKernel
            parameters:
                - name: sandboxId
                  in: path
                  required: true
                  schema:
                    type: string
                - $ref: "#/components/parameters/IdempotencyKey"
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/CreateKernelRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Kernel'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/sandboxes/{sandboxId}/kernels/{id}:
        delete:
            tags:
                - InterpreterService
            description: DeleteKernel ends a kernel.
            operationId: InterpreterService_DeleteKernel
            parameters:
                - name: sandboxId
                  in: path
                  required: true
                  schema:
                    type: string
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
                - $ref: "#/components/parameters/IdempotencyKey"
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/DeleteKernelResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/sandboxes/{sandboxId}/kernels/{id}/restart:
        post:
            tags:
                - InterpreterService
            description: RestartKernel ends a kernel's cells and empties its state.
            operationId: InterpreterService_RestartKernel
            parameters:
                - name: sandboxId
                  in: path
                  required: true
                  schema:
                    type: string
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
                - $ref: "#/components/parameters/IdempotencyKey"
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/RestartKernelRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Kernel'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/sandboxes/{sandboxId}/ports:
        get:
            tags:
                - PortService
            description: ListPorts lists the TCP ports on which a sandbox listens.
            operationId: PortService_ListPorts
            parameters:
                - name: sandboxId
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListPortsResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/sandboxes/{sandboxId}/previews:
        get:
            tags:
                - PortService
            description: ListPreviews lists a sandbox's previews that have not expired, newest first and without their tokens.
            operationId: PortService_ListPreviews
            parameters:
                - name: sandboxId
                  in: path
                  required: true
                  schema:
                    type: string
                - name: pageSize
                  in: query
                  description: At most this many items. Default 100.
                  schema:
                    type: integer
                    format: uint32
                - name: pageToken
                  in: query
                  description: The `next_page_token` of the previous page.
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListPreviewsResponse'
                default:
                    $ref: "#/components/responses/Failure"
        post:
            tags:
                - PortService
            description: |-
                CreatePreview makes a private, expiring URL to a port. It acts as the key that made it.
                 A repeat by Idempotency-Key returns the same preview with another token, and both work.
            operationId: PortService_CreatePreview
            parameters:
                - name: sandboxId
                  in: path
                  required: true
                  schema:
                    type: string
                - $ref: "#/components/parameters/IdempotencyKey"
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/CreatePreviewRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Preview'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/sandboxes/{sandboxId}/samples:
        get:
            tags:
                - MetricService
            description: |-
                ListSamples lists a live sandbox's recent samples, oldest first. The last is
                 taken by this call, which wakes no sandbox. One that is paused and on no host has none.
            operationId: MetricService_ListSamples
            parameters:
                - name: sandboxId
                  in: path
                  required: true
                  schema:
                    type: string
                - name: since
                  in: query
                  description: Leave out earlier samples.
                  schema:
                    type: string
                    format: date-time
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListSamplesResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/sandboxes/{sandboxId}/suggested-policy:
        get:
            tags:
                - PolicyService
            description: SuggestPolicy returns the narrowest policy that allows what a sandbox has tried.
            operationId: PolicyService_SuggestPolicy
            parameters:
                - name: sandboxId
                  in: path
                  required: true
                  schema:
                    type: string
                - name: runId
                  in: query
                  description: Only what was tried while this run of the sandbox ran.
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/SuggestPolicyResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/secrets:
        get:
            tags:
                - SecretService
            description: ListSecrets lists secrets by name.
            operationId: SecretService_ListSecrets
            parameters:
                - name: pageSize
                  in: query
                  description: At most this many items. Default 100.
                  schema:
                    type: integer
                    format: uint32
                - name: pageToken
                  in: query
                  description: The `next_page_token` of the previous page.
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListSecretsResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/secrets/{name}:
        get:
            tags:
                - SecretService
            description: GetSecret returns where a secret belongs.
            operationId: SecretService_GetSecret
            parameters:
                - name: name
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Secret'
                default:
                    $ref: "#/components/responses/Failure"
        put:
            tags:
                - SecretService
            description: PutSecret stores a secret, or replaces the one of that name whole, also for live sandboxes.
            operationId: SecretService_PutSecret
            parameters:
                - name: name
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/PutSecretRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Secret'
                default:
                    $ref: "#/components/responses/Failure"
        delete:
            tags:
                - SecretService
            description: DeleteSecret erases a secret and takes it from live sandboxes.
            operationId: SecretService_DeleteSecret
            parameters:
                - name: name
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/DeleteSecretResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/snapshots:
        get:
            tags:
                - SnapshotService
            description: ListSnapshots lists snapshots, newest first.
            operationId: SnapshotService_ListSnapshots
            parameters:
                - name: pageSize
                  in: query
                  description: At most this many items. Default 100.
                  schema:
                    type: integer
                    format: uint32
                - name: pageToken
                  in: query
                  description: The `next_page_token` of the previous page.
                  schema:
                    type: string
                - name: sandboxId
                  in: query
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListSnapshotsResponse'
                default:
                    $ref: "#/components/responses/Failure"
        post:
            tags:
                - SnapshotService
            description: CreateSnapshot returns once the state of a running sandbox is stored. The sandbox goes on.
            operationId: SnapshotService_CreateSnapshot
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/CreateSnapshotRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Snapshot'
                default:
                    $ref: "#/components/responses/Failure"
            parameters:
                - $ref: "#/components/parameters/IdempotencyKey"
    /v1/snapshots/{id}:
        get:
            tags:
                - SnapshotService
            description: GetSnapshot returns one snapshot.
            operationId: SnapshotService_GetSnapshot
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Snapshot'
                default:
                    $ref: "#/components/responses/Failure"
        delete:
            tags:
                - SnapshotService
            description: DeleteSnapshot erases a snapshot and its key. Sandboxes that were made from it go on.
            operationId: SnapshotService_DeleteSnapshot
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/DeleteSnapshotResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/tasks:
        get:
            tags:
                - TaskService
            description: ListTasks lists tasks, newest first.
            operationId: TaskService_ListTasks
            parameters:
                - name: pageSize
                  in: query
                  description: At most this many items. Default 100.
                  schema:
                    type: integer
                    format: uint32
                - name: pageToken
                  in: query
                  description: The `next_page_token` of the previous page.
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListTasksResponse'
                default:
                    $ref: "#/components/responses/Failure"
        post:
            tags:
                - TaskService
            description: CreateTask makes a task that belongs to the calling key.
            operationId: TaskService_CreateTask
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/CreateTaskRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Task'
                default:
                    $ref: "#/components/responses/Failure"
            parameters:
                - $ref: "#/components/parameters/IdempotencyKey"
    /v1/tasks/{id}:
        get:
            tags:
                - TaskService
            description: GetTask returns one task.
            operationId: TaskService_GetTask
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Task'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/tasks/{id}/stop:
        post:
            tags:
                - TaskService
            description: |-
                StopTask kills a task's sandboxes, voids its grants, denies what it waits for,
                 and refuses it new work. With `unavailable`, repeat it.
            operationId: TaskService_StopTask
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/StopTaskRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Task'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/tasks/{taskId}/policy:
        put:
            tags:
                - PolicyService
            description: |-
                ApplyPolicy replaces a task's policy with one that differs only in `egress`, and returns once
                 what it no longer allows has been cut. With `unavailable` the change may be stored but unconfirmed: repeat it.
            operationId: PolicyService_ApplyPolicy
            parameters:
                - name: taskId
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/ApplyPolicyRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Task'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/tasks/{taskId}/rule-suggestions:
        post:
            tags:
                - PolicyService
            description: |-
                SuggestRule returns a task's policy with the narrowest rule added that lets a request out, or says
                 why no rule would. It changes nothing.
            operationId: PolicyService_SuggestRule
            parameters:
                - name: taskId
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/SuggestRuleRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/SuggestRuleResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/templates:
        get:
            tags:
                - TemplateService
            description: ListTemplates lists the built-in templates and the tenant's own, by name.
            operationId: TemplateService_ListTemplates
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListTemplatesResponse'
                default:
                    $ref: "#/components/responses/Failure"
        post:
            tags:
                - TemplateService
            description: ImportTemplate makes a template of uploaded layers, and points a name at it.
            operationId: TemplateService_ImportTemplate
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/ImportTemplateRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Template'
                default:
                    $ref: "#/components/responses/Failure"
            parameters:
                - $ref: "#/components/parameters/IdempotencyKey"
    /v1/templates/{name}:
        get:
            tags:
                - TemplateService
            description: GetTemplate returns what a name or a digest stands for.
            operationId: TemplateService_GetTemplate
            parameters:
                - name: name
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Template'
                default:
                    $ref: "#/components/responses/Failure"
        delete:
            tags:
                - TemplateService
            description: DeleteTemplate removes a name, and its template unless something else needs that. Live sandboxes go on.
            operationId: TemplateService_DeleteTemplate
            parameters:
                - name: name
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/DeleteTemplateResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/tenants:
        get:
            tags:
                - TenantService
            description: ListTenants lists the tenants that the key may see.
            operationId: TenantService_ListTenants
            parameters:
                - name: pageSize
                  in: query
                  description: At most this many items. Default 100.
                  schema:
                    type: integer
                    format: uint32
                - name: pageToken
                  in: query
                  description: The `next_page_token` of the previous page.
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListTenantsResponse'
                default:
                    $ref: "#/components/responses/Failure"
        post:
            tags:
                - TenantService
            description: CreateTenant makes a tenant. Its floor is `gvisor` unless set.
            operationId: TenantService_CreateTenant
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/CreateTenantRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Tenant'
                default:
                    $ref: "#/components/responses/Failure"
            parameters:
                - $ref: "#/components/parameters/IdempotencyKey"
    /v1/tenants/{name}:
        get:
            tags:
                - TenantService
            description: GetTenant returns one tenant.
            operationId: TenantService_GetTenant
            parameters:
                - name: name
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Tenant'
                default:
                    $ref: "#/components/responses/Failure"
        delete:
            tags:
                - TenantService
            description: |-
                DeleteTenant revokes a tenant's keys and kills its sandboxes. All that it stored is then
                 erased, but for its audit log and its usage. Its name stays taken.
            operationId: TenantService_DeleteTenant
            parameters:
                - name: name
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/DeleteTenantResponse'
                default:
                    $ref: "#/components/responses/Failure"
        patch:
            tags:
                - TenantService
            description: |-
                UpdateTenant changes the settings that are given. A new ceiling or Rego module binds live
                 sandboxes before it returns. With `unavailable` the change may be stored but unconfirmed: repeat it.
            operationId: TenantService_UpdateTenant
            parameters:
                - name: name
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/UpdateTenantRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Tenant'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/tenants/{name}/resume:
        post:
            tags:
                - TenantService
            description: ResumeTenant lets a stopped tenant work again. Only an operator lifts an operator's stop.
            operationId: TenantService_ResumeTenant
            parameters:
                - name: name
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/ResumeTenantRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Tenant'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/tenants/{name}/stop:
        post:
            tags:
                - TenantService
            description: |-
                StopTenant kills a tenant's sandboxes, voids its grants, denies what is pending,
                 and refuses it new work. Its own admin may call it. With `unavailable`, repeat it.
            operationId: TenantService_StopTenant
            parameters:
                - name: name
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/StopTenantRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Tenant'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/usage:
        get:
            tags:
                - UsageService
            description: GetUsage sums each meter. A runner gets only its own key's.
            operationId: UsageService_GetUsage
            parameters:
                - name: pageSize
                  in: query
                  description: At most this many keys, tasks or days. Default 100.
                  schema:
                    type: integer
                    format: uint32
                - name: pageToken
                  in: query
                  description: The `next_page_token` of the previous page.
                  schema:
                    type: string
                - name: tenant
                  in: query
                  description: Default the caller's. Only an operator names another.
                  schema:
                    type: string
                - name: from
                  in: query
                  description: 'The first and the last day, as YYYY-MM-DD. Default: this month; with `task_id`, all days.'
                  schema:
                    type: string
                - name: to
                  in: query
                  schema:
                    type: string
                - name: by
                  in: query
                  description: Give each key, task or day its own items. A meter's days add up to its total exactly.
                  schema:
                    type: string
                - name: keyId
                  in: query
                  schema:
                    type: string
                - name: taskId
                  in: query
                  schema:
                    type: string
                - name: top
                  in: query
                  description: Only so many keys or tasks, the costliest first, on one page.
                  schema:
                    type: integer
                    format: uint32
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Usage'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/volumes:
        get:
            tags:
                - VolumeService
            description: ListVolumes lists volumes by name.
            operationId: VolumeService_ListVolumes
            parameters:
                - name: pageSize
                  in: query
                  description: At most this many items. Default 100.
                  schema:
                    type: integer
                    format: uint32
                - name: pageToken
                  in: query
                  description: The `next_page_token` of the previous page.
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListVolumesResponse'
                default:
                    $ref: "#/components/responses/Failure"
        post:
            tags:
                - VolumeService
            description: CreateVolume makes an empty volume.
            operationId: VolumeService_CreateVolume
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/CreateVolumeRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Volume'
                default:
                    $ref: "#/components/responses/Failure"
            parameters:
                - $ref: "#/components/parameters/IdempotencyKey"
    /v1/volumes/{name}:
        get:
            tags:
                - VolumeService
            description: GetVolume returns one volume.
            operationId: VolumeService_GetVolume
            parameters:
                - name: name
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Volume'
                default:
                    $ref: "#/components/responses/Failure"
        delete:
            tags:
                - VolumeService
            description: DeleteVolume erases a volume that no sandbox writes to.
            operationId: VolumeService_DeleteVolume
            parameters:
                - name: name
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/DeleteVolumeResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/volumes/{name}/save:
        post:
            tags:
                - VolumeService
            description: |-
                SaveVolume stores what the sandbox that writes to a volume has there now. The sandbox's end does so too.
                 Without a writer, it fails with `data_loss` if the last one's changes were lost.
            operationId: VolumeService_SaveVolume
            parameters:
                - name: name
                  in: path
                  required: true
                  schema:
                    type: string
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/SaveVolumeRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Volume'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/webhooks:
        get:
            tags:
                - WebhookService
            description: ListWebhooks lists webhooks, newest first.
            operationId: WebhookService_ListWebhooks
            parameters:
                - name: pageSize
                  in: query
                  description: At most this many items. Default 100.
                  schema:
                    type: integer
                    format: uint32
                - name: pageToken
                  in: query
                  description: The `next_page_token` of the previous page.
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListWebhooksResponse'
                default:
                    $ref: "#/components/responses/Failure"
        post:
            tags:
                - WebhookService
            description: CreateWebhook starts posting events. Only this reply holds the secret that signs them.
            operationId: WebhookService_CreateWebhook
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/CreateWebhookRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Webhook'
                default:
                    $ref: "#/components/responses/Failure"
            parameters:
                - $ref: "#/components/parameters/IdempotencyKey"
    /v1/webhooks/{id}:
        delete:
            tags:
                - WebhookService
            description: DeleteWebhook stops posting, and drops what has not been delivered.
            operationId: WebhookService_DeleteWebhook
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/DeleteWebhookResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/sandboxes/{sandboxId}/files/content:
        get:
            tags:
                - FileService
            description: ReadFile returns a file's bytes. A download that fails midway breaks its connection.
            operationId: FileService_ReadFile
            parameters:
                - name: sandboxId
                  in: path
                  required: true
                  schema:
                    type: string
                - name: path
                  in: query
                  required: true
                  description: Absolute or relative to `/workspace`.
                  schema:
                    type: string
                - name: user
                  in: query
                  description: Default `user`.
                  schema:
                    type: string
                    enum:
                        - user
                        - root
                - name: offset
                  in: query
                  description: The bytes to skip.
                  schema:
                    type: integer
                    format: int64
                    minimum: 0
            responses:
                "200":
                    description: OK
                    content:
                        application/octet-stream:
                            schema:
                                type: string
                                format: binary
                default:
                    $ref: "#/components/responses/Failure"
        put:
            tags:
                - FileService
            description: WriteFile replaces a file with the body. An upload that breaks off leaves the file as it was.
            operationId: FileService_WriteFile
            parameters:
                - name: sandboxId
                  in: path
                  required: true
                  schema:
                    type: string
                - name: path
                  in: query
                  required: true
                  description: Absolute or relative to `/workspace`.
                  schema:
                    type: string
                - name: user
                  in: query
                  description: Default `user`.
                  schema:
                    type: string
                    enum:
                        - user
                        - root
                - name: mode
                  in: query
                  description: "The permissions in octal, such as `755`."
                  schema:
                    type: string
                    pattern: "^[0-7]+$"
            requestBody:
                content:
                    application/octet-stream:
                        schema:
                            type: string
                            format: binary
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: "#/components/schemas/FileInfo"
                default:
                    $ref: "#/components/responses/Failure"
    /v1/artifacts/{id}/content:
        get:
            tags:
                - ArtifactService
            description: ReadArtifact returns an artifact's bytes, as a download that no browser renders.
            operationId: ArtifactService_ReadArtifact
            parameters:
                - name: id
                  in: path
                  required: true
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/octet-stream:
                            schema:
                                type: string
                                format: binary
                default:
                    $ref: "#/components/responses/Failure"
    /v1/layers:
        post:
            tags:
                - TemplateService
            description: UploadLayer checks and stores a tar archive, plain or in gzip, bzip2 or zstd. A repeat is harmless.
            operationId: TemplateService_UploadLayer
            requestBody:
                required: true
                content:
                    application/octet-stream:
                        schema:
                            type: string
                            format: binary
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: "#/components/schemas/Layer"
                default:
                    $ref: "#/components/responses/Failure"
    /v1/audit/export:
        get:
            tags:
                - AuditService
            description: ExportAudit returns the whole log as JSON Lines. An export that fails midway breaks its connection.
            operationId: AuditService_ExportAudit
            parameters:
                - name: format
                  in: query
                  description: "Only `jsonl`, the default, can be verified."
                  schema:
                    type: string
                    enum:
                        - jsonl
                        - ocsf
                        - otlp
                - name: tenant
                  in: query
                  description: "A tenant that was deleted, for an operator. Default: the key's own."
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        application/jsonl:
                            schema:
                                type: string
                                format: binary
                default:
                    $ref: "#/components/responses/Failure"
    /v1/invoice.csv:
        get:
            tags:
                - UsageService
            description: GetInvoiceCSV is GetInvoice as a table.
            operationId: UsageService_GetInvoiceCSV
            parameters:
                - name: tenant
                  in: query
                  description: Default the caller's. Only an operator names another.
                  schema:
                    type: string
                - name: month
                  in: query
                  description: "As YYYY-MM. Default: this month so far."
                  schema:
                    type: string
            responses:
                "200":
                    description: OK
                    content:
                        text/csv:
                            schema:
                                type: string
                default:
                    $ref: "#/components/responses/Failure"
components:
    schemas:
        ApplyPolicyRequest:
            type: object
            properties:
                taskId:
                    type: string
                policy:
                    type: string
                    description: YAML or JSON text.
                policyName:
                    type: string
                    description: A stored policy, in place of `policy`.
                previous:
                    type: string
                    description: The text that it replaces. If the task has another, the call fails with `aborted`.
        Approval:
            type: object
            properties:
                id:
                    type: string
                state:
                    type: string
                    description: '`pending`, `approved`, `denied`, `expired` (undecided, or its grant unused) or `void`.'
                kind:
                    type: string
                    description: '`request`, `execution`, `promotion` or `call`; or `connection`, for one that an execution''s or a call''s grant covered.'
                summary:
                    type: string
                    description: The act on one line of printable ASCII.
                reason:
                    type: string
                    description: Why it stopped.
                risks:
                    type: array
                    items:
                        type: string
                keyId:
                    type: string
                    description: 'Who asks: the task''s key, and that key''s owner.'
                owner:
                    type: string
                taskId:
                    type: string
                sandboxId:
                    type: string
                labels:
                    type: array
                    items:
                        type: string
                    description: The labels that the task carried.
                request:
                    allOf:
                        - $ref: '#/components/schemas/HeldRequest'
                    description: 'The act, by its kind. Its text comes from an agent: escape it before showing it.'
                    nullable: true
                execution:
                    allOf:
                        - $ref: '#/components/schemas/Execution'
                    nullable: true
                promotion:
                    allOf:
                        - $ref: '#/components/schemas/Promotion'
                    nullable: true
                withheld:
                    type: boolean
                    description: Set when the caller's key is not cleared for the labels. What the sandbox wrote is left out then.
                approversNeeded:
                    type: integer
                    description: How many different owners must approve.
                    format: uint32
                decisions:
                    type: array
                    items:
                        $ref: '#/components/schemas/Decision'
                message:
                    type: string
                    description: Why it was denied, has expired or is void.
                outcome:
                    type: string
                    description: Empty until the grant is spent. Then `used`; or for a write `sending`, `answered` or `unknown`.
                replyStatus:
                    type: integer
                    description: The upstream's status, for a write that was answered.
                    format: uint32
                createdAt:
                    type: string
                    format: date-time
                    nullable: true
                expiresAt:
                    type: string
                    description: When it lapses if it stays undecided, or its grant unused.
                    format: date-time
                    nullable: true
                history:
                    allOf:
                        - $ref: '#/components/schemas/TaskHistory'
                    description: Only from GetApproval.
                    nullable: true
                coAskers:
                    type: array
                    items:
                        type: string
                    description: The owners of other keys that had acted in the task. They ask too.
                call:
                    allOf:
                        - $ref: '#/components/schemas/ToolCall'
                    nullable: true
            description: Approval is one act that stopped at the gate, and what became of it.
        ApprovalBody:
            type: object
            properties:
                data:
                    type: string
                    format: bytes
                size:
                    type: string
                    description: Of the whole body.
            description: ApprovalBody is a piece of a held request's body.
        ApproveRequest:
            type: object
            properties:
                id:
                    type: string
                comment:
                    type: string
        Artifact:
            type: object
            properties:
                id:
                    type: string
                state:
                    type: string
                    description: '`staged`, `promoted`, `rejected` or `expired`.'
                path:
                    type: string
                    description: Where it was in the sandbox, such as `/outputs/report.txt`; or `stdout` or `stderr`.
                size:
                    type: string
                sha256:
                    type: string
                    description: In hex. Empty, like the size, where it is withheld.
                labels:
                    type: array
                    items:
                        type: string
                    description: The labels that its task carried.
                source:
                    type: string
                    description: '`outputs`; `result`, of a tool call; or what was withheld from a key: `stream`, `file` or `folder` (a tar archive).'
                taskId:
                    type: string
                sandboxId:
                    type: string
                runId:
                    type: string
                approvalId:
                    type: string
                    description: The approval of its promotion, once that has been asked for.
                publishedAs:
                    type: string
                    description: Its name in the published bucket, once it is promoted.
                withheld:
                    type: boolean
                    description: Set when the caller's key is not cleared for the labels. What the sandbox chose is left out then.
                createdAt:
                    type: string
                    format: date-time
                    nullable: true
                expiresAt:
                    type: string
                    description: When it is deleted, unless it has been promoted.
                    format: date-time
                    nullable: true
                promotedAt:
                    type: string
                    format: date-time
                    nullable: true
            description: Artifact is a file that a sandbox made. Its bytes never change.
        AuditKey:
            type: object
            properties:
                key:
                    type: string
                    description: 'An Ed25519 verifier key in the format of signed notes: NAME+HASH+KEY.'
            description: AuditKey verifies an instance's checkpoints.
        AwsKey:
            type: object
            properties:
                region:
                    type: string
                service:
                    type: string
                accessKeyId:
                    type: string
                    description: Empty with `vault`.
            description: AwsKey signs requests with AWS Signature Version 4.
        BlockMemberRequest:
            type: object
            properties:
                id:
                    type: string
        Cell:
            type: object
            properties:
                id:
                    type: string
                    description: That of its run.
                sandboxId:
                    type: string
                kernelId:
                    type: string
                ending:
                    type: string
                    description: '`ok`, `error`, `interrupted`, `timeout`, or `lost` if the kernel or the sandbox ended. Empty while it runs.'
                number:
                    type: integer
                    description: Its place among the kernel's cells, from 1. Zero while it runs, if it never ran, and if its run or its sandbox was killed.
                    format: uint32
                stdout:
                    type: string
                stderr:
                    type: string
                results:
                    type: array
                    items:
                        $ref: '#/components/schemas/CellResult'
                    description: What it displayed, in order, and its last expression's value.
                error:
                    allOf:
                        - $ref: '#/components/schemas/CellError'
                    description: Set for every ending but `ok`, unless the cell is withheld.
                    nullable: true
                truncated:
                    type: boolean
                    description: Whether it put out more than this reply holds.
                message:
                    type: string
                    description: These four are as in Run. The message also says if the kernel's earlier state was lost.
                denials:
                    type: array
                    items:
                        $ref: '#/components/schemas/Denial'
                withheld:
                    type: boolean
                limitsHit:
                    type: array
                    items:
                        type: string
            description: Cell is one piece of code and what came of it.
        CellError:
            type: object
            properties:
                name:
                    type: string
                message:
                    type: string
                traceback:
                    type: string
                    description: Plain text.
            description: CellError is an exception, or what stopped a cell.
        CellResult:
            type: object
            properties:
                main:
                    type: boolean
                    description: Whether it is the last expression's value, and not something displayed.
                text:
                    type: string
                html:
                    type: string
                markdown:
                    type: string
                svg:
                    type: string
                latex:
                    type: string
                png:
                    type: string
                    format: bytes
                jpeg:
                    type: string
                    format: bytes
                pdf:
                    type: string
                    format: bytes
                json:
                    type: string
                    description: |-
                        The value, if it is plain data, as exact JSON: integers have all their digits,
                         a float always has a point or an exponent, and `NaN`, `Infinity` and `-Infinity` are numbers.
                table:
                    allOf:
                        - $ref: '#/components/schemas/Table'
                    nullable: true
                extra:
                    type: object
                    additionalProperties:
                        type: string
                    description: Its other forms, by media type. Those that are bytes are in base64.
            description: CellResult is one value, in each form that it has.
        CheckEgressRequest:
            type: object
            properties:
                url:
                    type: string
                    description: An `https`, `http`, `wss` or `ws` URL; or `tcp://HOST:PORT` or `passthrough://HOST:PORT`.
                method:
                    type: string
                    description: Default GET. A connection has none.
                policy:
                    type: string
                    description: YAML or JSON text, judged under the calling key's ceiling. With a task or a sandbox, it stands in for their policy.
                policyName:
                    type: string
                    description: A stored policy, in place of `policy`.
                taskId:
                    type: string
                    description: |-
                        Judge by this task's policy, labels and key. The request must pass at the trust of each
                         of its live sandboxes, or else at that of its last.
                sandboxId:
                    type: string
                    description: Judge as for this sandbox, in place of `task_id`.
                trust:
                    type: string
                    description: In place of the sandboxes' trust.
                labels:
                    type: array
                    items:
                        type: string
                    description: Beside those that the task carries.
        CheckPolicyRequest:
            type: object
            properties:
                policy:
                    type: string
                trust:
                    type: string
                    description: The trust of the sandboxes that will use it.
                ceiling:
                    type: string
                    description: A ceiling to check, and to check `policy` against in place of the tenant's and the key's.
                rego:
                    type: string
                    description: A Rego module to check. Only an admin may give one.
                rules:
                    type: string
                    description: Standing rules to check.
        CheckPolicyResponse:
            type: object
            properties:
                faults:
                    type: array
                    items:
                        $ref: '#/components/schemas/PolicyFault'
                    description: Empty if all is well.
                warnings:
                    type: array
                    items:
                        type: string
                    description: What must still be done before a task can use the policy, such as storing a secret.
                readable:
                    type: boolean
                    description: Whether each text could be stored. Any faults are then about what the policy may allow.
        Checkpoint:
            type: object
            properties:
                note:
                    type: string
                    description: The signed note.
                size:
                    type: string
            description: Checkpoint is the signed size and root hash of a tenant's log.
        ConsoleLink:
            type: object
            properties:
                url:
                    type: string
                expiresAt:
                    type: string
                    format: date-time
                    nullable: true
            description: ConsoleLink is as good as its key until it is used or expires.
        Cordon:
            type: object
            properties:
                state:
                    type: string
                    description: '`cordoned`, `draining`, or `drained` (it holds nothing, and may be stopped).'
                confirmed:
                    type: boolean
                    description: Whether the host itself has said that it refuses sandboxes. A drain waits for that.
                since:
                    type: string
                    format: date-time
                    nullable: true
                comment:
                    type: string
                drainStartedAt:
                    type: string
                    description: The rest is set for a drain.
                    format: date-time
                    nullable: true
                deadline:
                    type: string
                    description: When the sandboxes that cannot be moved are killed. Unset means never.
                    format: date-time
                    nullable: true
                drainedAt:
                    type: string
                    format: date-time
                    nullable: true
                remaining:
                    type: integer
                    description: Sandboxes that are still on the host.
                    format: uint32
                moved:
                    type: integer
                    description: Those that went on on another host.
                    format: uint32
                paused:
                    type: integer
                    description: Those that are paused on no host, until one takes them.
                    format: uint32
                killed:
                    type: integer
                    description: Those that were killed at the deadline.
                    format: uint32
                ended:
                    type: integer
                    description: Those that ended, or were paused by their owners, meanwhile.
                    format: uint32
            description: Cordon says that an operator has taken a host out of service. It has nothing to do with its Dedication.
        CordonHostRequest:
            type: object
            properties:
                host:
                    type: string
                comment:
                    type: string
                    description: Why, for other operators and the audit log. If empty, an earlier one stays.
        CreateConsoleLinkRequest:
            type: object
            properties: {}
        CreateHostTokenRequest:
            type: object
            properties:
                host:
                    type: string
                    description: The only name that the host may take. Default any that is free.
                ttl:
                    pattern: ^-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,9})?s$
                    type: string
                    description: How long it can be used, from a second to 24 hours. Default 15 minutes.
                    nullable: true
        CreateInputRequest:
            type: object
            properties:
                name:
                    type: string
                    description: A relative path, such as `sales.csv` or `data/q1.csv`.
                content:
                    type: string
                    description: At most 8 MiB.
                    format: bytes
                label:
                    type: string
                    description: Such as `confidential`.
                redact:
                    type: boolean
                    description: Store only the redacted text.
        CreateKernelRequest:
            type: object
            properties:
                sandboxId:
                    type: string
                language:
                    type: string
                    description: Default `python`.
                cwd:
                    type: string
                    description: Default that of a command.
        CreateKeyRequest:
            type: object
            properties:
                role:
                    type: string
                    description: Only an operator makes an `autoscaler`, in the operator's own tenant.
                tenant:
                    type: string
                    description: Default the caller's. Only an operator names another.
                name:
                    type: string
                ceiling:
                    type: string
                    description: |-
                        A ceiling that the key's tasks must fit beside the tenant's; empty allows no egress.
                         Such a key acts only on its own tasks, and makes no call that is for admins alone.
                owner:
                    type: string
                    description: The person whom it belongs to. Default the caller's owner. Only an operator names another.
                cleared:
                    type: array
                    items:
                        type: string
                    description: The labels whose output it may read, or `*` for all. Default none.
        CreatePreviewRequest:
            type: object
            properties:
                sandboxId:
                    type: string
                port:
                    type: integer
                    format: uint32
                ttl:
                    pattern: ^-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,9})?s$
                    type: string
                    description: How long the URL works, if the sandbox lives so long. Default 1 hour.
                    nullable: true
        CreateRunRequest:
            type: object
            properties:
                trust:
                    type: string
                    description: How far the code is trusted, which sets the least isolation it may get.
                isolation:
                    type: string
                    description: The boundary to run behind. With neither this nor `trust`, the tenant's default.
                template:
                    type: string
                    description: The root file system, by name or digest. Default `base`.
                policy:
                    type: string
                    description: The task's policy, as YAML or JSON text.
                taskId:
                    type: string
                    description: The task to join. Without one, a task is made.
                cpus:
                    type: number
                    description: CPU time per second, at least 0.1. Default 1.
                    format: double
                memoryMib:
                    type: integer
                    description: Memory, half of which files may use. Default 512.
                    format: uint32
                diskMib:
                    type: integer
                    description: A scratch disk for files, outside the memory limit. Default none.
                    format: uint32
                maxProcesses:
                    type: integer
                    description: Processes and threads. Default 512.
                    format: uint32
                env:
                    type: object
                    additionalProperties:
                        type: string
                    description: Environment variables.
                inputs:
                    type: array
                    items:
                        $ref: '#/components/schemas/Input'
                    description: Files to place, read-only, under /inputs.
                sandboxId:
                    type: string
                    description: The live sandbox to run in. Of the fields above, only `env` goes with it.
                command:
                    type: array
                    items:
                        type: string
                    description: The program and its arguments. No shell is involved.
                timeout:
                    pattern: ^-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,9})?s$
                    type: string
                    description: Default 60 s in a new sandbox; in a live one, the rest of its life.
                    nullable: true
                user:
                    type: string
                    description: Default `user`, or `root` if that is the template's.
                cwd:
                    type: string
                    description: The working folder. Default the template's, or /workspace.
                openStdin:
                    type: boolean
                    description: Keeps standard input open for WriteRunInput. It is closed otherwise.
                terminal:
                    allOf:
                        - $ref: '#/components/schemas/TerminalSize'
                    description: Runs the command on a terminal, whose output arrives as stdout.
                    nullable: true
                background:
                    type: boolean
                    description: |-
                        Return at once, and keep the output for AttachRun. The command waits when
                         4 MiB of a stream are unread, unless `drop_output` is set.
                dropOutput:
                    type: boolean
                    description: Drop the oldest unread output instead of making the command wait.
                policyName:
                    type: string
                    description: A stored policy, in place of `policy`.
                callId:
                    type: string
                    description: |-
                        For the tool layer alone: the call that this is part of. A new sandbox then joins that call's
                         task under `policy` instead of the task's, and the call's grant covers its requests.
                volumes:
                    type: array
                    items:
                        $ref: '#/components/schemas/VolumeMount'
                    description: Volumes to place under /volumes of a new sandbox.
                tag:
                    type: string
                    description: The caller's own name for the run.
                detachable:
                    type: boolean
                    description: |-
                        Make the command wait only for readers that are attached. Five seconds after the last
                         has left, the oldest unread output is dropped instead. It cannot go with `drop_output`.
                spareChildren:
                    type: boolean
                    description: Make `timeout` kill only the command's own process. What that has started goes on while the sandbox lives.
            description: |-
                CreateRunRequest describes a command. Without `sandbox_id` it also describes
                 the sandbox to make for it, which ends with the command.
        CreateSandboxRequest:
            type: object
            properties:
                trust:
                    type: string
                    description: How far the code is trusted, which sets the least isolation it may get.
                isolation:
                    type: string
                    description: The boundary to run behind. With neither this nor `trust`, the tenant's default.
                template:
                    type: string
                    description: The root file system, by name or digest. Default `base`.
                policy:
                    type: string
                    description: The task's policy, as YAML or JSON text.
                taskId:
                    type: string
                    description: The task to join. Without one, a task is made.
                cpus:
                    type: number
                    description: CPU time per second, at least 0.1. Default 1.
                    format: double
                memoryMib:
                    type: integer
                    description: Memory, half of which files may use. Default 512.
                    format: uint32
                diskMib:
                    type: integer
                    description: A scratch disk for files, outside the memory limit. Default none.
                    format: uint32
                maxProcesses:
                    type: integer
                    description: Processes and threads. Default 512.
                    format: uint32
                env:
                    type: object
                    additionalProperties:
                        type: string
                    description: Environment variables.
                inputs:
                    type: array
                    items:
                        $ref: '#/components/schemas/Input'
                    description: Files to place, read-only, under /inputs.
                ttl:
                    pattern: ^-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,9})?s$
                    type: string
                    description: How long the sandbox lives. Default 5 minutes.
                    nullable: true
                policyName:
                    type: string
                    description: A stored policy, in place of `policy`.
                idlePause:
                    pattern: ^-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,9})?s$
                    type: string
                    description: Pause after so long without a running command or a call, and wake on the next call. Default never.
                    nullable: true
                snapshotId:
                    type: string
                    description: |-
                        A snapshot to start from. It settles the trust, the isolation, the template and
                         the sizes, and without `task_id` or a policy the sandbox joins the snapshot's task.
                callId:
                    type: string
                    description: For the tool layer alone, as in CreateRunRequest.
                metadata:
                    type: object
                    additionalProperties:
                        type: string
                    description: The caller's own notes, which lists can filter by. A name has no `=`. A copy has its source's, under its own.
                volumes:
                    type: array
                    items:
                        $ref: '#/components/schemas/VolumeMount'
                    description: Volumes to place under /volumes.
                onExpiry:
                    type: string
                    description: 'What happens when its time to live is over: `end` (the default), or `pause` until it is resumed for as long again.'
                cwd:
                    type: string
                    description: |-
                        The working folder of its commands and kernels, as an absolute path. It is made, as `user`, if it is missing.
                         Default: a copy's source's, the template's, or /workspace.
        CreateSnapshotRequest:
            type: object
            properties:
                sandboxId:
                    type: string
                name:
                    type: string
                    description: A note for people. It need not be unique.
                ttl:
                    pattern: ^-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,9})?s$
                    type: string
                    description: 'How long it is kept. Default, and at most, what the operator allows: 7 days unless changed.'
                    nullable: true
        CreateTaskRequest:
            type: object
            properties:
                name:
                    type: string
                policy:
                    type: string
                policyName:
                    type: string
                    description: A stored policy, in place of `policy`.
                budget:
                    type: string
                    description: The most that it may spend in all, as a decimal in the price book's currency. Default no limit.
        CreateTenantRequest:
            type: object
            properties:
                name:
                    type: string
                    description: Lower-case letters, digits and hyphens.
                settings:
                    allOf:
                        - $ref: '#/components/schemas/TenantSettings'
                    nullable: true
        CreateVolumeRequest:
            type: object
            properties:
                name:
                    type: string
                    description: Lower-case letters, digits and hyphens, but no hyphen first.
                sizeMib:
                    type: integer
                    description: Default 1024, at most 65536.
                    format: uint32
        CreateWebhookRequest:
            type: object
            properties:
                url:
                    type: string
                    description: An https URL.
                events:
                    type: array
                    items:
                        type: string
                    description: 'Types of event, such as `approval.requested` or `sandbox.*`. Default: all.'
        Decision:
            type: object
            properties:
                approved:
                    type: boolean
                keyId:
                    type: string
                owner:
                    type: string
                rule:
                    type: string
                    description: The standing rule that decided. The key is then the one that put the rules.
                comment:
                    type: string
                time:
                    type: string
                    format: date-time
                    nullable: true
            description: Decision is one person's word on an approval, or a standing rule's.
        Dedication:
            type: object
            properties:
                tenancy:
                    type: string
                    description: |-
                        The operator's setting: `any` (shared, until it is empty and a `strict` sandbox needs it),
                         `drain` (the same, and it empties itself for one), `shared` (never dedicated) or `dedicated` (only for `strict` sandboxes).
                state:
                    type: string
                    description: |-
                        `shared`; `draining` (it is emptying for a tenant: it takes no sandbox until its own have ended, and moves
                         and kills none); `wiping`; `dedicated`; or `vacant` (wiped, and waiting for a tenant).
                tenant:
                    type: string
                    description: Whom it is dedicated to, or is being emptied or wiped for.
                since:
                    type: string
                    description: When the state began.
                    format: date-time
                    nullable: true
                fault:
                    type: string
                    description: Why the last wipe failed. The host takes no sandbox until one succeeds.
            description: Dedication says whose sandboxes a host takes.
        DeleteGroupResponse:
            type: object
            properties: {}
        DeleteInputResponse:
            type: object
            properties: {}
        DeleteKernelResponse:
            type: object
            properties: {}
        DeletePolicyResponse:
            type: object
            properties: {}
        DeletePreviewResponse:
            type: object
            properties: {}
        DeleteSecretResponse:
            type: object
            properties: {}
        DeleteSnapshotResponse:
            type: object
            properties: {}
        DeleteTemplateResponse:
            type: object
            properties: {}
        DeleteTenantResponse:
            type: object
            properties: {}
        DeleteVolumeResponse:
            type: object
            properties: {}
        DeleteWebhookResponse:
            type: object
            properties: {}
        Denial:
            type: object
            properties:
                host:
                    type: string
                port:
                    type: integer
                    format: uint32
                method:
                    type: string
                    description: Empty where no request was seen.
                path:
                    type: string
                    description: Without its query.
                reason:
                    type: string
                rule:
                    type: string
                    description: An entry for the policy's `egress.allow` that would let it through. Empty if none would.
            description: Denial is a request or a connection that egress refused.
        DenyRequest:
            type: object
            properties:
                id:
                    type: string
                comment:
                    type: string
                    description: The agent is told this.
        DrainHostRequest:
            type: object
            properties:
                host:
                    type: string
                comment:
                    type: string
                    description: Why, for other operators and the audit log. If empty, an earlier one stays.
                killAfter:
                    pattern: ^-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,9})?s$
                    type: string
                    description: Kill what cannot be moved after so long, from zero to 30 days. Unset means that nothing is killed.
                    nullable: true
        EffectiveFiles:
            type: object
            properties:
                scratchRoot:
                    type: boolean
                    description: Whether the root has a throwaway writable layer.
                read:
                    type: array
                    items:
                        type: string
                    description: The only trees that can be read, beside those that can be written.
                write:
                    type: array
                    items:
                        type: string
                    description: The only trees that can be written.
                readOnly:
                    type: array
                    items:
                        type: string
                    description: What stays read-only inside them.
                deny:
                    type: array
                    items:
                        type: string
        EffectivePolicy:
            type: object
            properties:
                taskId:
                    type: string
                policy:
                    type: string
                    description: 'The text: the task''s, or the pack''s for the sandbox of a tool call.'
                fromPack:
                    type: boolean
                trust:
                    type: string
                labels:
                    type: array
                    items:
                        type: string
                allow:
                    type: array
                    items:
                        $ref: '#/components/schemas/EffectiveRule'
                    description: The policy's rules, then its default, then each origin of its presets.
                deny:
                    type: array
                    items:
                        $ref: '#/components/schemas/EffectiveRule'
                    description: The policy's deny rules, then the ceilings'.
                risky:
                    type: array
                    items:
                        $ref: '#/components/schemas/EffectiveRule'
                    description: The ceilings' rules that state a risk above `read`.
                rego:
                    type: boolean
                    description: Whether the tenant's Rego may refuse more.
                files:
                    allOf:
                        - $ref: '#/components/schemas/EffectiveFiles'
                    nullable: true
                syscallProfile:
                    type: string
                syscalls:
                    type: array
                    items:
                        type: string
                    description: The calls that are allowed beyond the profile.
                declared:
                    type: array
                    items:
                        type: string
                    description: The risks and scopes that are asked about once, before the start.
                maxWrites:
                    type: integer
                    description: The task's limits. Unset means none.
                    format: uint32
                maxRequests:
                    type: string
                maxUploadBytes:
                    type: string
                warnings:
                    type: array
                    items:
                        type: string
            description: EffectivePolicy is a sandbox's policy with its defaults, under its trust, its task's labels and the ceilings.
        EffectivePort:
            type: object
            properties:
                protocol:
                    type: string
                    description: '`https`, `http`, `passthrough` or `tcp`. Empty means any.'
                port:
                    type: integer
                    description: Zero means any.
                    format: uint32
        EffectiveRule:
            type: object
            properties:
                source:
                    type: string
                    description: '`policy`, `preset`, `default`, `tenant_ceiling` or `key_ceiling`.'
                line:
                    type: integer
                    format: uint32
                preset:
                    type: string
                host:
                    type: string
                    description: A name, `*.SUFFIX` or `*`.
                ports:
                    type: array
                    items:
                        $ref: '#/components/schemas/EffectivePort'
                methods:
                    type: array
                    items:
                        type: string
                paths:
                    type: array
                    items:
                        type: string
                scope:
                    type: string
                secretRisk:
                    type: string
                    description: The risk of the scope's secret. Empty if none is stored.
                risk:
                    type: string
                    description: What the policy and the ceilings state for all its requests.
                accepts:
                    type: array
                    items:
                        type: string
                state:
                    type: string
                    description: 'For an allow rule: `active`; `narrowed` if part of it is taken away; `void` if all is.'
                cause:
                    type: string
                    description: 'What takes it away: `label`, `trust`, `ceiling`, `deny_rule`, `secret` or `undeclared`.'
                reason:
                    type: string
                    description: Why that is; or a deny rule's own reason.
            description: EffectiveRule is one egress rule. An empty list means all.
        EgressVerdict:
            type: object
            properties:
                outcome:
                    type: string
                    description: '`allowed`, `denied`, or `held` at the gate, where a person, a standing rule or an earlier grant decides.'
                cause:
                    type: string
                    description: |-
                        What decides. To let it out: `rule`, `preset` or `default`. To deny it: `unlisted`, `deny_rule`, `ceiling`,
                         `label`, `trust`, `rego`, `secret`, `address`, `malformed`, `protocol` (a rule carries the connection in
                         another way) or `undeclared` (a connection whose risk the policy does not declare).
                reason:
                    type: string
                    description: For a denial, in egress's words.
                source:
                    type: string
                    description: 'Where the deciding rule is: `policy`, `tenant_ceiling`, `key_ceiling` or `rego`. Empty if there is none.'
                line:
                    type: integer
                    description: Its line there, counted from 1, or 0. For a label, the trust or a secret, that of the rule which falls short.
                    format: uint32
                scope:
                    type: string
                    description: The scope of the secret that goes with it.
                risk:
                    type: string
                    description: The highest of the rules' and the secret's. Empty for a denial.
                trust:
                    type: string
                    description: What it was judged with.
                labels:
                    type: array
                    items:
                        type: string
                readings:
                    type: array
                    items:
                        type: string
                    description: The ways in which servers read the path, if there are several.
                rule:
                    type: string
                    description: For a denial, an entry for `egress.allow` that would let it out. Empty if none would.
                advice:
                    type: string
                    description: For a denial, what would help.
                warnings:
                    type: array
                    items:
                        type: string
                    description: What else bears on it, such as a fault that keeps a task from using the policy.
                amendedPolicy:
                    type: string
                    description: From CheckEgress, the policy's text with `rule` added.
            description: EgressVerdict is what egress would do with a request that presents its rule's token, if there is one.
        Entry:
            type: object
            properties:
                number:
                    type: string
                    description: Its place in the log, from 0.
                id:
                    type: string
                    description: The event's.
                time:
                    type: string
                    description: By the clock of its source.
                    format: date-time
                    nullable: true
                type:
                    type: string
                source:
                    type: string
                    description: 'Who reported it: `api`, `gate`, `ledger` or `host.ID`.'
                keyId:
                    type: string
                taskId:
                    type: string
                sandboxId:
                    type: string
                runId:
                    type: string
                details:
                    type: object
                    additionalProperties:
                        type: string
                    description: '`count` is among them where the entry stands for several repeats.'
                dropped:
                    type: boolean
                    description: Set once retention has dropped its source and details.
            description: 'Entry is an event in a tenant''s log. Some of its text comes from an agent: escape it before showing it.'
        EntryCounts:
            type: object
            properties:
                types:
                    type: array
                    items:
                        $ref: '#/components/schemas/TypeCount'
                    description: In the order of their names.
                next:
                    type: string
                more:
                    type: boolean
                    description: Whether the count stopped at its limit.
            description: EntryCounts counts the entries from a request's `start` up to, but without, `next`.
        Execution:
            type: object
            properties:
                runId:
                    type: string
                    description: Empty for a sandbox, in which the task's key may then run any command.
                command:
                    type: array
                    items:
                        type: string
                policy:
                    type: string
                isolation:
                    type: string
                template:
                    type: string
                envNames:
                    type: array
                    items:
                        type: string
                    description: The names of its variables. Their values may be secret.
                inputs:
                    type: array
                    items:
                        $ref: '#/components/schemas/ExecutionInput'
                covers:
                    type: array
                    items:
                        type: string
                    description: The risks and scopes that the grant covers, as the policy declares them.
                maxWrites:
                    type: integer
                    description: The most writes that the task may make.
                    format: uint32
            description: Execution is a run or a sandbox that has yet to start.
        ExecutionInput:
            type: object
            properties:
                name:
                    type: string
                size:
                    type: string
                sha256:
                    type: string
                    description: In hex.
            description: ExecutionInput is a file that an execution will be given.
        ExtendSandboxRequest:
            type: object
            properties:
                id:
                    type: string
                ttl:
                    pattern: ^-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,9})?s$
                    type: string
                    nullable: true
                exact:
                    type: boolean
                    description: Make it live `ttl` from now, even if that is less than it had left.
        FileInfo:
            type: object
            properties:
                name:
                    type: string
                path:
                    type: string
                type:
                    type: string
                    description: '`file`, `folder`, `link` or `other`.'
                size:
                    type: string
                mode:
                    type: integer
                    description: The permission bits.
                    format: uint32
                modifiedAt:
                    type: string
                    format: date-time
                    nullable: true
                linkTarget:
                    type: string
                owner:
                    type: string
                    description: '`user`, `root`, or the number of any other.'
                group:
                    type: string
                attributes:
                    type: object
                    additionalProperties:
                        type: string
                    description: |-
                        Its extended attributes in the `user.` namespace, without that prefix: by name,
                         as many as fit in 64 pairs and 8 KiB. A link has none.
            description: FileInfo describes a file. In names, bytes that are not UTF-8 become U+FFFD.
        ForkSandboxRequest:
            type: object
            properties:
                id:
                    type: string
                count:
                    type: integer
                    description: How many copies. Default 1.
                    format: uint32
                taskId:
                    type: string
                    description: 'The task that they join. Default: the sandbox''s own.'
                ttl:
                    pattern: ^-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,9})?s$
                    type: string
                    description: How long they live. Default 5 minutes.
                    nullable: true
        ForkSandboxResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Sandbox'
                    description: One that needs an approval first is `waiting`.
        Group:
            type: object
            properties:
                name:
                    type: string
                role:
                    type: string
                cleared:
                    type: array
                    items:
                        type: string
                    description: The labels whose output its members may read.
                updatedAt:
                    type: string
                    format: date-time
                    nullable: true
            description: Group is one of the provider's groups, and its role in a tenant.
        Header:
            type: object
            properties:
                name:
                    type: string
                value:
                    type: string
            description: Header is one line of a request's header. Bytes that are not UTF-8 become U+FFFD.
        HeldRequest:
            type: object
            properties:
                method:
                    type: string
                url:
                    type: string
                    description: Bytes outside printable ASCII are percent-encoded.
                headers:
                    type: array
                    items:
                        $ref: '#/components/schemas/Header'
                secret:
                    type: string
                    description: The secret that egress will add, and its scope.
                scope:
                    type: string
                body:
                    type: string
                    description: The first 64 KiB of the body as text. Bytes that are not UTF-8 become U+FFFD.
                bodyTruncated:
                    type: boolean
                    description: Whether `body` is other than the exact, whole body. ReadApprovalBody has that.
                bodySize:
                    type: string
                bodySha256:
                    type: string
                    description: In hex.
                refs:
                    type: array
                    items:
                        $ref: '#/components/schemas/RefUpdate'
                    description: What a git push changes.
                refsTruncated:
                    type: boolean
                    description: Set if it may push refs that `refs` lacks.
                methodOverride:
                    type: string
                    description: The method that a header or a parameter asks the server to use in place of `method`.
                websocket:
                    type: boolean
                    description: Set if it opens a WebSocket, whose messages are not held.
            description: HeldRequest is a request as it will be sent, but for its credentials.
        Host:
            type: object
            properties:
                id:
                    type: string
                isolations:
                    type: array
                    items:
                        type: string
                templates:
                    type: array
                    items:
                        $ref: '#/components/schemas/Template'
                    description: The built-in ones that it has built, by name and digest. Those of other releases have no name, and serve snapshots.
                cpus:
                    type: integer
                    format: uint32
                capacityMib:
                    type: integer
                    description: 'The sum of memory limits that the host admits: its memory times its overcommit ratio.'
                    format: uint32
                committedMib:
                    type: integer
                    description: The sum of its sandboxes' memory limits.
                    format: uint32
                freeMib:
                    type: integer
                    description: Memory that is really free, less the host's own reserve.
                    format: uint32
                sandboxes:
                    type: integer
                    format: uint32
                pools:
                    type: array
                    items:
                        $ref: '#/components/schemas/Pool'
                seenAt:
                    type: string
                    format: date-time
                    nullable: true
                runtimes:
                    type: array
                    items:
                        $ref: '#/components/schemas/Runtime'
                    description: One for each isolation, offered or not.
                dedication:
                    allOf:
                        - $ref: '#/components/schemas/Dedication'
                    nullable: true
                cordon:
                    allOf:
                        - $ref: '#/components/schemas/Cordon'
                    description: Unset while the host is in service.
                    nullable: true
                residents:
                    type: array
                    items:
                        $ref: '#/components/schemas/Resident'
                    description: 'Only from GetHost: the first 200 of the sandboxes that are on it or that its drain has paused. Those with a `failure` come first.'
                outlooks:
                    type: object
                    additionalProperties:
                        type: integer
                        format: uint32
                    description: 'Only from GetHost: how many there are in all, by `outlook`.'
                down:
                    type: boolean
                    description: It sends no heartbeat, so only its id, its cordon and its residents are known.
            description: Host is one compute machine, as of its last heartbeat.
        HostToken:
            type: object
            properties:
                token:
                    type: string
                    description: A secret, and the hash by which the host knows the cell's authority. Glovebox stores only a hash of it.
                host:
                    type: string
                expiresAt:
                    type: string
                    format: date-time
                    nullable: true
            description: HostToken lets one host join, once.
        Identity:
            type: object
            properties:
                tenant:
                    type: string
                keyId:
                    type: string
                role:
                    type: string
                operator:
                    type: boolean
                owner:
                    type: string
                procedures:
                    type: array
                    items:
                        type: string
                    description: What the key's role admits, such as `glovebox.v1.SandboxService/KillSandbox`.
                tenants:
                    type: array
                    items:
                        type: string
                    description: The tenants that the caller is signed in to. A key has one.
                cleared:
                    type: array
                    items:
                        type: string
                    description: The labels whose output the caller may read. `*` stands for all, also for an admin without a ceiling.
            description: Identity is who makes a call.
        Image:
            type: object
            properties:
                layers:
                    type: array
                    items:
                        type: string
                    description: Digests from UploadLayer, the lowest first.
                env:
                    type: array
                    items:
                        type: string
                    description: NAME=value.
                user:
                    type: string
                    description: A name or number, perhaps with `:GROUP`.
                workdir:
                    type: string
                entrypoint:
                    type: array
                    items:
                        type: string
                cmd:
                    type: array
                    items:
                        type: string
                shell:
                    type: array
                    items:
                        type: string
                architecture:
                    type: string
                    description: 'Default: that of the built-in templates.'
            description: Image is uploaded layers, with the settings of an OCI image's configuration.
        ImportTemplateRequest:
            type: object
            properties:
                name:
                    type: string
                    description: Lower-case letters, digits, dots, dashes and underscores.
                image:
                    allOf:
                        - $ref: '#/components/schemas/Image'
                    nullable: true
                start:
                    allOf:
                        - $ref: '#/components/schemas/StartCommand'
                    nullable: true
        Input:
            type: object
            properties:
                name:
                    type: string
                    description: A relative path, such as `sales.csv` or `data/q1.csv`. With `input_id`, default the stored name.
                content:
                    type: string
                    format: bytes
                label:
                    type: string
                    description: A label, such as `confidential`, that the task then carries for life.
                redact:
                    type: boolean
                    description: Replace personal data and keys with placeholders before any byte reaches a host.
                inputId:
                    type: string
                    description: A stored input, in place of `content`. Its own label applies too.
            description: Input is a file that a sandbox finds at /inputs/NAME.
        InterruptCellRequest:
            type: object
            properties:
                id:
                    type: string
        InterruptCellResponse:
            type: object
            properties: {}
        Invoice:
            type: object
            properties:
                tenant:
                    type: string
                month:
                    type: string
                currency:
                    type: string
                lines:
                    type: array
                    items:
                        $ref: '#/components/schemas/InvoiceLine'
                total:
                    type: string
                    description: The sum of the lines' amounts.
                logSize:
                    type: string
                    description: How many entries the tenant's audit log had.
            description: Invoice is a tenant's month. Usage that is reported late is added to the month in which it happened.
        InvoiceLine:
            type: object
            properties:
                meter:
                    type: string
                keyId:
                    type: string
                keyName:
                    type: string
                pricedFrom:
                    type: string
                    description: The day from which its price held.
                quantity:
                    type: string
                price:
                    type: string
                    description: The price of `per` units of the meter.
                per:
                    type: string
                amount:
                    type: string
                    description: To six places.
            description: InvoiceLine is one key's use of one meter at one price.
        Kernel:
            type: object
            properties:
                id:
                    type: string
                    description: A language's default kernel has its name as id.
                language:
                    type: string
                    description: '`python` or `javascript`.'
                cwd:
                    type: string
                    description: The folder that it started in.
            description: Kernel holds the state of one language in a sandbox, and runs one cell at a time.
        Key:
            type: object
            properties:
                id:
                    type: string
                key:
                    type: string
                    description: The bearer token. Glovebox stores only its hash.
                tenant:
                    type: string
                role:
                    type: string
                name:
                    type: string
                operator:
                    type: boolean
                    description: Whether the key also manages tenants and hosts.
                createdAt:
                    type: string
                    format: date-time
                    nullable: true
                revokedAt:
                    type: string
                    format: date-time
                    nullable: true
                ceiling:
                    type: string
                    description: Unset if the tenant's ceiling alone bounds the key.
                owner:
                    type: string
                    description: The person whom it belongs to, in lower case and with single spaces.
                cleared:
                    type: array
                    items:
                        type: string
                    description: The labels whose output it may read. An admin without a ceiling may read all.
                stoppedAt:
                    type: string
                    format: date-time
                    nullable: true
                memberId:
                    type: string
                    description: Set on the key as which a member acts in the console. Such a key has no secret.
            description: Key lets its holder act for one tenant in one role.
        LedgerStatus:
            type: object
            properties:
                waiting:
                    type: string
                    description: Hosts' events for sandboxes that the API has yet to report.
                setAside:
                    type: array
                    items:
                        $ref: '#/components/schemas/SetAside'
            description: LedgerStatus is what the ledger has received and not logged.
        ListApprovalsResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Approval'
                nextPageToken:
                    type: string
        ListArtifactsResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Artifact'
                nextPageToken:
                    type: string
        ListEntriesResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Entry'
                nextPageToken:
                    type: string
        ListFilesResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/FileInfo'
                nextPageToken:
                    type: string
        ListGroupsResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Group'
        ListHostsResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Host'
                down:
                    type: array
                    items:
                        $ref: '#/components/schemas/Host'
                    description: 'The hosts that are cordoned and down: the 100 that were cordoned last, without the counts of their drains.'
        ListInputsResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/StoredInput'
                nextPageToken:
                    type: string
        ListKernelsResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Kernel'
        ListKeysResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Key'
                nextPageToken:
                    type: string
        ListMembersResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Member'
                nextPageToken:
                    type: string
        ListPoliciesResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/NamedPolicy'
                nextPageToken:
                    type: string
        ListPortsResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        type: integer
                        format: uint32
                    description: In ascending order.
        ListPreviewsResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Preview'
                nextPageToken:
                    type: string
        ListRunsResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Run'
                nextPageToken:
                    type: string
        ListSamplesResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Sample'
        ListSandboxesResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Sandbox'
                nextPageToken:
                    type: string
        ListSecretsResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Secret'
                nextPageToken:
                    type: string
        ListSnapshotsResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Snapshot'
                nextPageToken:
                    type: string
        ListTasksResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Task'
                nextPageToken:
                    type: string
        ListTemplatesResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Template'
        ListTenantsResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Tenant'
                nextPageToken:
                    type: string
        ListVolumesResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Volume'
                nextPageToken:
                    type: string
        ListWebhooksResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Webhook'
                nextPageToken:
                    type: string
        MakeFolderRequest:
            type: object
            properties:
                sandboxId:
                    type: string
                path:
                    type: string
                user:
                    type: string
        Member:
            type: object
            properties:
                id:
                    type: string
                owner:
                    type: string
                    description: As on their keys.
                name:
                    type: string
                    description: As the provider gave it.
                role:
                    type: string
                    description: Empty if none of their groups has one now.
                keyId:
                    type: string
                    description: The key as which they act. It has no secret.
                groups:
                    type: array
                    items:
                        type: string
                    description: Those of their groups that had a role in the tenant at their last sign-in.
                signedInAt:
                    type: string
                    format: date-time
                    nullable: true
                blockedAt:
                    type: string
                    format: date-time
                    nullable: true
            description: Member is a person who has signed in to a tenant.
        MoveFileRequest:
            type: object
            properties:
                sandboxId:
                    type: string
                path:
                    type: string
                user:
                    type: string
                destination:
                    type: string
        NamedPolicy:
            type: object
            properties:
                name:
                    type: string
                policy:
                    type: string
                updatedAt:
                    type: string
                    format: date-time
                    nullable: true
            description: NamedPolicy is a policy that a tenant has stored.
        OauthClient:
            type: object
            properties:
                tokenUrl:
                    type: string
                    description: An https URL.
                clientId:
                    type: string
                scopes:
                    type: array
                    items:
                        type: string
            description: OauthClient gets access tokens by the client credentials grant.
        PauseSandboxRequest:
            type: object
            properties:
                id:
                    type: string
        PolicyFault:
            type: object
            properties:
                source:
                    type: string
                    description: '`policy`, `ceiling`, `rego` or `rules`.'
                line:
                    type: integer
                    description: Counted from 1. Zero where `message` says the place, or there is none.
                    format: uint32
                key:
                    type: string
                    description: Such as `egress.allow`.
                message:
                    type: string
            description: PolicyFault is one fault in a policy, a ceiling, a Rego module or standing rules.
        Pool:
            type: object
            properties:
                key:
                    type: string
                    description: A hash of all that is fixed when a sandbox starts.
                isolation:
                    type: string
                memoryMib:
                    type: integer
                    format: uint32
                ready:
                    type: integer
                    format: uint32
                target:
                    type: integer
                    description: The size that recent demand calls for.
                    format: uint32
                hits:
                    type: integer
                    format: uint32
                misses:
                    type: integer
                    format: uint32
            description: Pool is a host's stock of started sandboxes of one shape.
        Preview:
            type: object
            properties:
                id:
                    type: string
                sandboxId:
                    type: string
                port:
                    type: integer
                    format: uint32
                url:
                    type: string
                    description: What a browser opens. It holds the token, so only the reply to the create has it.
                origin:
                    type: string
                    description: The scheme, host and port of `url`.
                token:
                    type: string
                    description: A program sends this in the header `Glovebox-Preview-Token`. Only the reply to the create has it.
                createdAt:
                    type: string
                    format: date-time
                    nullable: true
                expiresAt:
                    type: string
                    format: date-time
                    nullable: true
                directUrl:
                    type: string
                    description: Where a program that cannot resolve the origin's name sends its requests instead, with the token.
            description: Preview is a URL to one port of one sandbox, on an origin of its own.
        PreviewSite:
            type: object
            properties:
                url:
                    type: string
                    description: As `direct_url` in Preview.
                domain:
                    type: string
                    description: Each preview's host is one label before this, which may have a port.
            description: PreviewSite is where content that sandboxes chose is served, apart from the API.
        Price:
            type: object
            properties:
                meter:
                    type: string
                from:
                    type: string
                price:
                    type: string
                    description: The price of `per` units of the meter.
                per:
                    type: string
            description: Price holds for a meter from a day until the next price's.
        PriceBook:
            type: object
            properties:
                currency:
                    type: string
                prices:
                    type: array
                    items:
                        $ref: '#/components/schemas/Price'
            description: PriceBook is what the meters cost.
        PromoteArtifactRequest:
            type: object
            properties:
                id:
                    type: string
                sha256:
                    type: string
                    description: Refuse unless the artifact has this hash, in hex.
        Promotion:
            type: object
            properties:
                artifactId:
                    type: string
                path:
                    type: string
                size:
                    type: string
                sha256:
                    type: string
                    description: In hex.
                source:
                    type: string
                    description: 'The artifact''s: `outputs`, `result`, `stream`, `file` or `folder` (a tar archive of all that is under the path).'
            description: Promotion publishes an artifact.
        Proofs:
            type: object
            properties:
                checkpoint:
                    type: string
                    description: A signed note.
                entries:
                    type: array
                    items:
                        $ref: '#/components/schemas/ProvenEntry'
                    description: In the order of the log. One whose payload retention has dropped is left out.
            description: Proofs shows that a checkpoint includes some entries.
        ProvenEntry:
            type: object
            properties:
                number:
                    type: string
                entry:
                    type: string
                    description: The exact JSON that was hashed.
                proof:
                    type: array
                    items:
                        type: string
                        format: bytes
            description: ProvenEntry is an entry with the proof that a checkpoint includes it.
        PutGroupRequest:
            type: object
            properties:
                name:
                    type: string
                    description: Exactly as in the provider's claim.
                role:
                    type: string
                cleared:
                    type: array
                    items:
                        type: string
                    description: The labels whose output its members may read, or `*` for all. Default none.
                tenant:
                    type: string
                    description: Default the caller's. Only an operator names another.
        PutPolicyRequest:
            type: object
            properties:
                name:
                    type: string
                    description: Lower-case letters, digits, dots, hyphens and underscores.
                policy:
                    type: string
                    description: YAML or JSON text.
                previous:
                    type: string
                    description: The text that it replaces. If another is stored, or none, the call fails with `aborted`.
                onlyNew:
                    type: boolean
                    description: Fail with `already_exists` if the name is taken.
        PutRulesRequest:
            type: object
            properties:
                rules:
                    type: string
        PutSecretRequest:
            type: object
            properties:
                name:
                    type: string
                value:
                    type: string
                    description: |-
                        8 bytes to 16 KiB, without control characters. With `oauth` it is the
                         client secret, with `aws` the secret access key, and with `vault` empty.
                hosts:
                    type: array
                    items:
                        type: string
                    description: 'The only hosts that it is sent to: exact names, or `*.SUFFIX`.'
                scope:
                    type: string
                    description: What a policy's `token_scope` calls it.
                risk:
                    type: string
                    description: Default `write`.
                header:
                    type: string
                    description: 'The header that carries it, with `{}` for the value. Default `Authorization: Bearer {}`.'
                swapIn:
                    type: array
                    items:
                        type: string
                    description: 'Where else a sandbox''s token is swapped for it: `query:NAME` or `body:FIELD`.'
                layer:
                    type: string
                    description: Only `sandbox`, the default.
                oauth:
                    allOf:
                        - $ref: '#/components/schemas/OauthClient'
                    nullable: true
                vault:
                    allOf:
                        - $ref: '#/components/schemas/VaultLease'
                    nullable: true
                aws:
                    allOf:
                        - $ref: '#/components/schemas/AwsKey'
                    nullable: true
        Receipt:
            type: object
            properties:
                tenant:
                    type: string
                runId:
                    type: string
                sandboxId:
                    type: string
                taskId:
                    type: string
                command:
                    type: string
                    description: On one line, and cut short if it is long; its hash is of all of it.
                commandSha256:
                    type: string
                isolation:
                    type: string
                templateDigest:
                    type: string
                policySha256:
                    type: array
                    items:
                        type: string
                    description: Of each policy that the task had between the sandbox's start and the run's end, in order.
                ending:
                    type: string
                exitCode:
                    type: integer
                    format: int32
                stdoutSha256:
                    type: string
                    description: Of each whole stream. Empty where the run was lost.
                stderrSha256:
                    type: string
                approvals:
                    type: array
                    items:
                        $ref: '#/components/schemas/ReceiptApproval'
                    description: What the gate decided for the run's sandbox up to the run's end.
                artifacts:
                    type: array
                    items:
                        $ref: '#/components/schemas/ReceiptArtifact'
                    description: What the run staged.
                checkpoint:
                    type: string
                    description: A signed note.
                entries:
                    type: array
                    items:
                        $ref: '#/components/schemas/ProvenEntry'
                emulated:
                    type: boolean
                    description: Whether the sandbox's processor was emulated, which is not a boundary to rely on.
            description: Receipt is what the log says of one run. All before `checkpoint` follows from the entries.
        ReceiptApproval:
            type: object
            properties:
                id:
                    type: string
                state:
                    type: string
                    description: '`approved`, `denied`, `expired` or `voided`.'
                kind:
                    type: string
                risks:
                    type: string
                keyId:
                    type: string
                    description: The key that decided, or that put the rule which did.
                rule:
                    type: string
            description: ReceiptApproval is one decision of the gate.
        ReceiptArtifact:
            type: object
            properties:
                id:
                    type: string
                sha256:
                    type: string
            description: ReceiptArtifact is a file that a run staged.
        RefUpdate:
            type: object
            properties:
                name:
                    type: string
                oldId:
                    type: string
                newId:
                    type: string
            description: RefUpdate moves one git ref. An id of zeros stands for a ref that does not exist.
        RejectArtifactRequest:
            type: object
            properties:
                id:
                    type: string
        RemoveFileResponse:
            type: object
            properties: {}
        RemoveHostResponse:
            type: object
            properties: {}
        Resident:
            type: object
            properties:
                sandboxId:
                    type: string
                tenant:
                    type: string
                isolation:
                    type: string
                outlook:
                    type: string
                    description: |-
                        What a drain does with it. It never kills one that is `starting`, `movable`, `moving`, or `paused` on no host.
                         It leaves these to end, and kills them at its deadline: `no_memory` (its isolation's snapshots hold none),
                         `single_run` (it was made for one run) and `approved_call` (a tool call that was approved is using it).
                failure:
                    type: string
                    description: Why the last try to pause or resume it failed. The drain tries again.
                expiresAt:
                    type: string
                    description: When it ends by itself, unless it is extended.
                    format: date-time
                    nullable: true
            description: Resident is a sandbox as its host's operator sees it.
        ResizeRunRequest:
            type: object
            properties:
                id:
                    type: string
                terminal:
                    allOf:
                        - $ref: '#/components/schemas/TerminalSize'
                    nullable: true
        ResizeRunResponse:
            type: object
            properties: {}
        RestartKernelRequest:
            type: object
            properties:
                sandboxId:
                    type: string
                id:
                    type: string
        ResumeKeyRequest:
            type: object
            properties:
                id:
                    type: string
        ResumeSandboxRequest:
            type: object
            properties:
                id:
                    type: string
        ResumeTenantRequest:
            type: object
            properties:
                name:
                    type: string
        Rules:
            type: object
            properties:
                rules:
                    type: string
                    description: As YAML or JSON.
                keyId:
                    type: string
                    description: The key that put them.
                updatedAt:
                    type: string
                    format: date-time
                    nullable: true
            description: Rules are a tenant's standing rules.
        Run:
            type: object
            properties:
                id:
                    type: string
                sandboxId:
                    type: string
                state:
                    type: string
                    description: '`waiting` (at the gate), `running`, `finished` or `denied`.'
                isolation:
                    type: string
                ending:
                    type: string
                    description: '`exited`, `signaled`, `timeout`, `out_of_memory`, `blocked_syscall`, `killed` or `lost`.'
                exitCode:
                    type: integer
                    description: |-
                        The command's code; 124 on timeout, 125 when lost, 126 or 127 when it
                         could not start, 128+N on signal N.
                    format: int32
                stdout:
                    type: string
                    description: The output as text. Bytes that are not UTF-8 become U+FFFD.
                stderr:
                    type: string
                stdoutRaw:
                    type: string
                    description: The exact bytes, set only when they were not UTF-8.
                    format: bytes
                stderrRaw:
                    type: string
                    format: bytes
                truncated:
                    type: boolean
                    description: Whether the command wrote more than this reply holds.
                limitsHit:
                    type: array
                    items:
                        type: string
                    description: 'Limits reached while the command ran: `memory`, `processes`, `disk`.'
                message:
                    type: string
                    description: What happened and what to do about it, when the exit code does not say.
                command:
                    type: array
                    items:
                        type: string
                taskId:
                    type: string
                warm:
                    type: boolean
                    description: Whether the run's own sandbox came from a warm pool.
                createdAt:
                    type: string
                    format: date-time
                    nullable: true
                finishedAt:
                    type: string
                    format: date-time
                    nullable: true
                stdoutOffset:
                    type: string
                    description: |-
                        Where `stdout` and `stderr` begin in their streams. Above zero only when a
                         reader already took the earlier bytes, or `drop_output` dropped them.
                stderrOffset:
                    type: string
                denials:
                    type: array
                    items:
                        $ref: '#/components/schemas/Denial'
                    description: |-
                        What egress refused the sandbox while the command ran, each once. At most 256.
                         Like output, they go only to the task's key and to admins.
                approvalId:
                    type: string
                    description: The approval that it waits for, or that denied it.
                artifacts:
                    type: array
                    items:
                        $ref: '#/components/schemas/Artifact'
                    description: What the run staged. A list of runs leaves them out.
                withheld:
                    type: boolean
                    description: Set when the caller's key is not cleared for the task's labels. The output is staged instead.
                emulated:
                    type: boolean
                    description: Whether its sandbox's processor is emulated, which is slow and not a boundary to rely on.
                pid:
                    type: integer
                    description: |-
                        Its process id inside the sandbox. Zero if it is `withheld`, and for a run that CreateRun
                         waits for, unless that is in a live sandbox and has lasted a tenth of a second.
                    format: uint32
                tag:
                    type: string
                    description: As it was given. Empty while the run waits at the gate.
            description: Run is one command and its result.
        RunCellRequest:
            type: object
            properties:
                sandboxId:
                    type: string
                code:
                    type: string
                    description: At most 1,000,000 bytes.
                language:
                    type: string
                    description: Whose default kernel runs it, which starts if need be. Default `python`.
                kernelId:
                    type: string
                    description: A kernel, in place of `language`.
                env:
                    type: object
                    additionalProperties:
                        type: string
                    description: Environment variables for this cell alone.
                timeout:
                    pattern: ^-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,9})?s$
                    type: string
                    description: Interrupt the cell after so long. Default the rest of the sandbox's life.
                    nullable: true
        Runtime:
            type: object
            properties:
                isolation:
                    type: string
                unavailable:
                    type: string
                    description: Why the host does not offer it, and what would help. If set, the other fields are not.
                program:
                    type: string
                    description: What draws the boundary, such as `crun` or `runsc 0.0~20240729.0 (systrap)`.
                emulated:
                    type: boolean
                    description: Whether the processor is emulated, which is slow and not a boundary to rely on.
                preserves:
                    type: array
                    items:
                        type: string
                    description: 'What a snapshot holds: `files`, and perhaps `memory`.'
                snapshotFormat:
                    type: string
                    description: A snapshot opens only where this is the same as on the host that took it.
                differences:
                    type: array
                    items:
                        type: string
                    description: How its sandboxes differ from Linux, as the keys that docs/isolation.md explains.
            description: Runtime is how a host makes the sandboxes of one isolation, or why it cannot.
        Sample:
            type: object
            properties:
                time:
                    type: string
                    format: date-time
                    nullable: true
                cpus:
                    type: number
                    description: CPU time per second, over the last few seconds.
                    format: double
                memoryBytes:
                    type: string
                    description: What commands and their files in memory hold.
                diskBytes:
                    type: string
                    description: Of the file system that holds /workspace.
                diskLimitBytes:
                    type: string
            description: Sample is a sandbox's use at one moment.
        Sandbox:
            type: object
            properties:
                id:
                    type: string
                state:
                    type: string
                    description: '`waiting` (at the gate), `starting`, `running`, `pausing`, `paused`, `resuming`, `ended` or `denied`.'
                isolation:
                    type: string
                taskId:
                    type: string
                template:
                    type: string
                templateDigest:
                    type: string
                cpus:
                    type: number
                    format: double
                memoryMib:
                    type: integer
                    format: uint32
                diskMib:
                    type: integer
                    format: uint32
                maxProcesses:
                    type: integer
                    format: uint32
                ending:
                    type: string
                    description: 'Why it ended: `finished` (its one run did), `killed`, `expired`, `failed` (to start) or `lost`.'
                warm:
                    type: boolean
                    description: Whether it came from a warm pool.
                hostId:
                    type: string
                    description: Empty while it is paused on no host.
                createdAt:
                    type: string
                    format: date-time
                    nullable: true
                expiresAt:
                    type: string
                    description: 'While it is paused: when it ends unless it is resumed.'
                    format: date-time
                    nullable: true
                endedAt:
                    type: string
                    format: date-time
                    nullable: true
                trust:
                    type: string
                approvalId:
                    type: string
                    description: The approval that it waits for, or that denied it.
                message:
                    type: string
                    description: 'Why a sandbox that waited did not start. In the reply to a kill: which of its volumes are not saved.'
                emulated:
                    type: boolean
                    description: Whether its processor is emulated, which is slow and not a boundary to rely on. Known once it has started.
                snapshotId:
                    type: string
                    description: The snapshot that it was made from. That of a fork is not kept.
                idlePause:
                    pattern: ^-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,9})?s$
                    type: string
                    nullable: true
                pausedAt:
                    type: string
                    description: Set while it is paused or resuming.
                    format: date-time
                    nullable: true
                idle:
                    type: boolean
                    description: Whether it paused because it was idle or its host was drained, so that the next call wakes it.
                callId:
                    type: string
                    description: The tool call that made it. It then runs under the pack's policy, not the task's.
                metadata:
                    type: object
                    additionalProperties:
                        type: string
                volumes:
                    type: array
                    items:
                        $ref: '#/components/schemas/VolumeMount'
                onExpiry:
                    type: string
                    description: '`end` or `pause`.'
                cwd:
                    type: string
                    description: As in CreateSandboxRequest.
            description: Sandbox is one isolated machine. It serves one tenant once.
        SaveVolumeRequest:
            type: object
            properties:
                name:
                    type: string
        Secret:
            type: object
            properties:
                name:
                    type: string
                kind:
                    type: string
                    description: '`static`, `oauth`, `vault` or `aws`.'
                layer:
                    type: string
                hosts:
                    type: array
                    items:
                        type: string
                scope:
                    type: string
                risk:
                    type: string
                header:
                    type: string
                    description: Empty when requests are signed instead.
                swapIn:
                    type: array
                    items:
                        type: string
                oauth:
                    allOf:
                        - $ref: '#/components/schemas/OauthClient'
                    nullable: true
                vault:
                    allOf:
                        - $ref: '#/components/schemas/VaultLease'
                    nullable: true
                aws:
                    allOf:
                        - $ref: '#/components/schemas/AwsKey'
                    nullable: true
                version:
                    type: string
                    description: Changes with each put.
                createdAt:
                    type: string
                    format: date-time
                    nullable: true
                updatedAt:
                    type: string
                    format: date-time
                    nullable: true
            description: Secret is all of a stored credential but its value.
        SetAside:
            type: object
            properties:
                source:
                    type: string
                reason:
                    type: string
                count:
                    type: string
            description: SetAside counts the events that one source sent and the ledger refused for one reason.
        SignalRunRequest:
            type: object
            properties:
                id:
                    type: string
                signal:
                    type: string
        SignalRunResponse:
            type: object
            properties: {}
        Snapshot:
            type: object
            properties:
                id:
                    type: string
                name:
                    type: string
                sandboxId:
                    type: string
                    description: The sandbox that it was taken of, and that one's task.
                taskId:
                    type: string
                preserves:
                    type: array
                    items:
                        type: string
                    description: 'What it holds: `files`, and perhaps `memory`.'
                labels:
                    type: array
                    items:
                        type: string
                    description: The labels that the task carried. Every task that gets a sandbox from it carries them too.
                size:
                    type: string
                    description: In bytes, as stored. Zero for a key that is not cleared for the labels.
                format:
                    type: string
                    description: It opens only on a host whose glovebox.v1.Runtime has this `snapshot_format`.
                trust:
                    type: string
                    description: These are as in glovebox.v1.Sandbox, and hold for every sandbox that is made from it.
                isolation:
                    type: string
                template:
                    type: string
                templateDigest:
                    type: string
                cpus:
                    type: number
                    format: double
                memoryMib:
                    type: integer
                    format: uint32
                diskMib:
                    type: integer
                    format: uint32
                maxProcesses:
                    type: integer
                    format: uint32
                createdAt:
                    type: string
                    format: date-time
                    nullable: true
                expiresAt:
                    type: string
                    format: date-time
                    nullable: true
            description: Snapshot is a sandbox as it was at one moment.
        StartCommand:
            type: object
            properties:
                command:
                    type: array
                    items:
                        type: string
                    description: The program and its arguments. No shell is involved.
                ready:
                    type: array
                    items:
                        type: string
                    description: A command that is repeated until it exits with 0. Without one, nothing is waited for.
                readyTimeout:
                    pattern: ^-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,9})?s$
                    type: string
                    description: How long that may take. Default 30 s.
                    nullable: true
                imageCommand:
                    type: boolean
                    description: Start the image's ENTRYPOINT and CMD, in place of `command`.
            description: StartCommand is what runs in a sandbox before it is handed out. It has no network until then.
        Step:
            type: object
            properties:
                kind:
                    type: string
                    description: '`run`, `call`, `approval` or `egress`.'
                id:
                    type: string
                    description: The run's, the call's or the approval's.
                summary:
                    type: string
                    description: One line of printable ASCII.
                result:
                    type: string
                    description: Such as `exit 0`, `denied` or `approved, answered 200`.
                time:
                    type: string
                    description: Unset for `egress`.
                    format: date-time
                    nullable: true
            description: Step is one thing that a task did.
        StopKeyRequest:
            type: object
            properties:
                id:
                    type: string
        StopTaskRequest:
            type: object
            properties:
                id:
                    type: string
        StopTenantRequest:
            type: object
            properties:
                name:
                    type: string
        StoredInput:
            type: object
            properties:
                id:
                    type: string
                name:
                    type: string
                    description: Its name under /inputs, unless a request gives another.
                label:
                    type: string
                redacted:
                    type: boolean
                    description: Whether it was redacted before it was stored.
                size:
                    type: integer
                    description: In bytes, as stored.
                    format: uint32
                createdAt:
                    type: string
                    format: date-time
                    nullable: true
            description: StoredInput describes a file that an admin has stored.
        SuggestPolicyResponse:
            type: object
            properties:
                policy:
                    type: string
                    description: YAML text. Sandboxed code chose its hosts and paths, so read it before using it.
        SuggestRuleRequest:
            type: object
            properties:
                taskId:
                    type: string
                host:
                    type: string
                port:
                    type: integer
                    description: Default 443, or 80 for `http`.
                    format: uint32
                protocol:
                    type: string
                    description: Default `https`, or `http` on port 80.
                method:
                    type: string
                    description: Default GET.
                path:
                    type: string
                    description: As it was sent. Default `/`.
                sandboxId:
                    type: string
                    description: The task's sandbox that tried it, if that is known.
            description: SuggestRuleRequest has a request as a denial reports it. No field is a pattern.
        SuggestRuleResponse:
            type: object
            properties:
                verdict:
                    allOf:
                        - $ref: '#/components/schemas/EgressVerdict'
                    description: What egress would do now. Without `policy`, its `advice` says what would help.
                    nullable: true
                previous:
                    type: string
                    description: The task's policy as it is, for ApplyPolicy's `previous`.
                policy:
                    type: string
                    description: That with `verdict.rule` added. Empty if the request passes already, or no rule would help.
                after:
                    allOf:
                        - $ref: '#/components/schemas/EgressVerdict'
                    description: What egress would do under `policy`. Its `warnings` say what to weigh before applying it.
                    nullable: true
                applicable:
                    type: boolean
                    description: Whether ApplyPolicy would take `policy`. If not, the warnings say why.
        Table:
            type: object
            properties:
                columns:
                    type: array
                    items:
                        type: string
                rows:
                    type: array
                    items:
                        type: string
                    description: Each is an array in exact JSON, with one value for each column.
                totalRows:
                    type: string
                    description: How many rows the frame has.
            description: Table is a data frame, or its first rows.
        Task:
            type: object
            properties:
                id:
                    type: string
                state:
                    type: string
                    description: '`active` or `stopped`.'
                name:
                    type: string
                keyId:
                    type: string
                    description: The key that made it.
                policy:
                    type: string
                    description: The policy of every sandbox in the task.
                createdAt:
                    type: string
                    format: date-time
                    nullable: true
                labels:
                    type: array
                    items:
                        type: string
                    description: The labels of the inputs that it has been given. It reaches only rules that accept them all.
                budget:
                    type: string
                budgetState:
                    type: string
                    description: Empty without a budget; else `ok`, `warned`, `refusing` (new work) or `stopped`.
            description: Task is the unit that a policy attaches to.
        TaskHistory:
            type: object
            properties:
                taskName:
                    type: string
                writes:
                    type: integer
                    description: Risky writes that it has made.
                    format: uint32
                steps:
                    type: array
                    items:
                        $ref: '#/components/schemas/Step'
                    description: Its latest commands, tool calls and other approvals, oldest first, and then what the sandbox has tried to reach.
            description: TaskHistory is what a task has done so far.
        Template:
            type: object
            properties:
                name:
                    type: string
                digest:
                    type: string
                    description: Empty for a built-in template that no host has built. Each host's build has a digest of its own.
                builtIn:
                    type: boolean
                architecture:
                    type: string
                    description: As Go names it, such as `amd64`.
                sizeMib:
                    type: integer
                    description: What its layers take when unpacked.
                    format: uint32
                env:
                    type: array
                    items:
                        type: string
                    description: NAME=value defaults for commands.
                user:
                    type: string
                    description: 'Whom commands run as by default: `user` or `root`.'
                workdir:
                    type: string
                    description: The default working folder.
                start:
                    allOf:
                        - $ref: '#/components/schemas/StartCommand'
                    nullable: true
                createdAt:
                    type: string
                    description: When the name was pointed at it.
                    format: date-time
                    nullable: true
            description: Template is an immutable root file system.
        Tenant:
            type: object
            properties:
                name:
                    type: string
                settings:
                    allOf:
                        - $ref: '#/components/schemas/TenantSettings'
                    nullable: true
                liveSandboxes:
                    type: integer
                    description: Sandboxes that count against `max_sandboxes` now.
                    format: uint32
                createdAt:
                    type: string
                    format: date-time
                    nullable: true
                stoppedAt:
                    type: string
                    format: date-time
                    nullable: true
                budgetState:
                    type: string
                    description: Empty without a budget; else `ok`, `warned`, `refusing` (new work) or `stopped`.
            description: Tenant is one customer, with its floor and quotas.
        TenantSettings:
            type: object
            properties:
                minIsolation:
                    type: string
                    description: The least isolation that the tenant's sandboxes get.
                defaultIsolation:
                    type: string
                    description: The isolation of a request that names neither trust nor isolation. Empty means trust `code`.
                maxSandboxes:
                    type: integer
                    description: Live sandboxes. Default 100.
                    format: uint32
                maxCpus:
                    type: number
                    description: 'The most that one sandbox may ask for. Defaults: 8 CPUs, 16384 MiB of memory, 65536 MiB of disk, 4096 processes.'
                    format: double
                maxMemoryMib:
                    type: integer
                    format: uint32
                maxDiskMib:
                    type: integer
                    format: uint32
                maxProcesses:
                    type: integer
                    format: uint32
                maxTtl:
                    pattern: ^-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,9})?s$
                    type: string
                    description: The longest time to live or timeout. Default 24 hours.
                    nullable: true
                requestsPerSecond:
                    type: integer
                    description: Calls per second at each API replica, with bursts of twice that. Default 1000.
                    format: uint32
                ceiling:
                    type: string
                    description: The most that the tenant's policies may allow, as YAML or JSON. Default empty, which allows no egress.
                rego:
                    type: string
                    description: A Rego module that may deny what a policy allows. Default none.
                redactPatterns:
                    type: string
                    description: 'What redaction removes beside the built-in kinds: a `NAME: RE2` on each line.'
                twoPerson:
                    type: boolean
                    description: Whether nobody may approve what a key of their own asks for. Default true, but false for `default`.
                keyWritesPerHour:
                    type: integer
                    description: The most risky writes that the tasks of one key may make in any hour. Default 1000.
                    format: uint32
                budget:
                    type: string
                    description: The most that it may spend in a month, as a decimal in the price book's currency. Default empty, for no limit.
            description: |-
                TenantSettings are an operator's choices; the tenant's own admin may set `ceiling`,
                 `rego`, `redact_patterns` and `key_writes_per_hour` too. In a request, an unset field keeps its value or default.
        TerminalSize:
            type: object
            properties:
                rows:
                    type: integer
                    format: uint32
                columns:
                    type: integer
                    format: uint32
            description: TerminalSize is in character cells.
        ToolCall:
            type: object
            properties:
                pack:
                    type: string
                version:
                    type: string
                digest:
                    type: string
                    description: The pack's, as it was approved.
                arguments:
                    type: string
                    description: A JSON object in normal form. An approval shows the first 64 KiB, and ReadApprovalBody has all.
                argumentsTruncated:
                    type: boolean
                effect:
                    type: string
                    description: |-
                        What these arguments come to, such as a request's method and URL, or the commit that is pushed.
                         It is part of what a grant covers.
                scopes:
                    type: array
                    items:
                        type: string
                    description: The scopes of the credentials that go with it.
                isolation:
                    type: string
                    description: Set if an admin has overridden the manifest's.
                argumentsSize:
                    type: string
                    description: Of the whole arguments. These two are set in an approval.
                argumentsSha256:
                    type: string
                    description: In hex.
            description: ToolCall is one call of a pack.
        TypeCount:
            type: object
            properties:
                type:
                    type: string
                count:
                    type: string
                first:
                    type: string
                    description: The lowest and the highest of their numbers.
                last:
                    type: string
            description: TypeCount counts the entries of one type. One that stands for several repeats counts once.
        UnblockMemberRequest:
            type: object
            properties:
                id:
                    type: string
        UncordonHostRequest:
            type: object
            properties:
                host:
                    type: string
        UpdateTenantRequest:
            type: object
            properties:
                name:
                    type: string
                settings:
                    allOf:
                        - $ref: '#/components/schemas/TenantSettings'
                    nullable: true
        Usage:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/UsageItem'
                nextPageToken:
                    type: string
                currency:
                    type: string
            description: Usage is what was used in some days.
        UsageItem:
            type: object
            properties:
                meter:
                    type: string
                    description: '`cpu_ms`, `memory_mib_ms`, `egress_bytes`, `stored_byte_hours` or `dedicated_host_ms`.'
                quantity:
                    type: string
                cost:
                    type: string
                    description: To six places.
                keyId:
                    type: string
                    description: Set as `by` asks. What belongs to no key or task, such as stored bytes, has neither.
                taskId:
                    type: string
                day:
                    type: string
                    description: As YYYY-MM-DD.
                name:
                    type: string
                    description: That of the key or task, if it has one.
            description: UsageItem is the sum of one meter.
        VaultLease:
            type: object
            properties:
                path:
                    type: string
                    description: What to read. It must be among the paths that the operator gives the tenant.
                field:
                    type: string
                    description: The field of Vault's reply that is the credential. Empty with `aws`.
            description: VaultLease has Vault make a credential for each sandbox.
        Volume:
            type: object
            properties:
                name:
                    type: string
                sizeMib:
                    type: integer
                    format: uint32
                usedBytes:
                    type: string
                    description: The size of its files when it was last saved. Zero for a key that is not cleared for its labels.
                labels:
                    type: array
                    items:
                        type: string
                    description: Those of every task that has written to it. A task that mounts it gets them.
                sandboxId:
                    type: string
                    description: The sandbox that writes to it now.
                createdAt:
                    type: string
                    format: date-time
                    nullable: true
                savedAt:
                    type: string
                    format: date-time
                    nullable: true
                message:
                    type: string
                    description: Why its last writer's changes were not saved, or are not yet. The next save clears it.
            description: Volume is a folder that sandboxes find at /volumes/NAME. One at a time may write to it.
        VolumeMount:
            type: object
            properties:
                name:
                    type: string
                readOnly:
                    type: boolean
                    description: Get what was last saved, and change nothing. Any number of sandboxes may.
            description: VolumeMount gives a volume to a sandbox.
        Webhook:
            type: object
            properties:
                id:
                    type: string
                url:
                    type: string
                events:
                    type: array
                    items:
                        type: string
                    description: Empty means all.
                secret:
                    type: string
                backlog:
                    type: integer
                    description: Events that have yet to be delivered.
                    format: uint32
                dropped:
                    type: integer
                    description: Events that were given up.
                    format: uint32
                lastError:
                    type: string
                    description: Why the last delivery failed. Empty if it worked.
                lastDeliveredAt:
                    type: string
                    format: date-time
                    nullable: true
                createdAt:
                    type: string
                    format: date-time
                    nullable: true
            description: Webhook is a URL that is told of events.
        WriteRunInputRequest:
            type: object
            properties:
                id:
                    type: string
                data:
                    type: string
                    format: bytes
                close:
                    type: boolean
                    description: Close standard input after `data`. On a terminal this types end-of-file.
                offset:
                    type: string
                    description: The position of `data` in the input. When set, a retry writes nothing twice.
        WriteRunInputResponse:
            type: object
            properties:
                offset:
                    type: string
                    description: How many bytes the run's input has taken in all.
        Layer:
            type: object
            properties:
                digest:
                    type: string
                    description: "Of the archive as Glovebox rewrote it, so not that of an OCI manifest."
                sizeMib:
                    type: integer
                    format: uint32
                    description: What it takes when unpacked.
                entries:
                    type: integer
                    format: uint32
        Failure:
            type: object
            required:
                - code
                - message
            properties:
                code:
                    type: string
                    description: "A code of Connect, such as `invalid_argument`."
                message:
                    type: string
                    description: Names the field or the limit at fault.
    parameters:
        IdempotencyKey:
            name: Idempotency-Key
            in: header
            description: Makes a repeat of the request within 24 hours return what the first one made.
            schema:
                type: string
                maxLength: 255
    securitySchemes:
        key:
            type: http
            scheme: bearer
            description: An API key. Its role says what it may do.
    responses:
        Failure:
            description: The call failed.
            content:
                application/json:
                    schema:
                        $ref: "#/components/schemas/Failure"
tags:
    - name: ApprovalService
      description: |-
        ApprovalService shows what has stopped at the gate, and decides it. A runner
         sees the approvals of its own tasks, and decides none.
    - name: ArtifactService
      description: ArtifactService keeps what sandboxes made, until the gate lets it be published.
    - name: AuditService
      description: AuditService reads a tenant's audit log, which only grows. It is for admins and auditors.
    - name: ConsoleService
      description: ConsoleService lets a key into the web console, and says who is calling.
    - name: FileService
      description: |-
        FileService works on a live sandbox's files, with the rights that a command
         of `user` (default `user`, or `root`) has there. Paths resolve inside the
         sandbox; relative ones start at /workspace.
    - name: FleetService
      description: |-
        FleetService shows what the hosts offer, lets them join, and takes them out of service. It is for operators.
         A key with the role `autoscaler` may make every call but CordonHost and UncordonHost.

         A change returns once the host has confirmed it. After `unavailable` it may be stored, and then reaches the host when that answers.
    - name: InputService
      description: InputService keeps files that a tenant's sandboxes can be given by id. No call returns their content.
    - name: InterpreterService
      description: |-
        InterpreterService runs cells of Python and JavaScript in kernels that keep their state.

         Each cell is a run, and so is recorded, limited and withheld as one. It goes on if its caller hangs up, as
         a `detachable` run does. A stream can fail after `started` because the kernel does not exist or cannot start.
    - name: KeyService
      description: KeyService manages API keys. It is for admins.
    - name: MemberService
      description: MemberService manages the people who sign in to a tenant by OpenID Connect. It is for admins.
    - name: MetricService
      description: MetricService reports what sandboxes use.
    - name: PolicyService
      description: PolicyService stores, checks, suggests and applies policies.
    - name: PortService
      description: PortService reaches the servers that listen inside a sandbox.
    - name: RuleService
      description: RuleService keeps a tenant's standing rules, which decide at the gate in a person's place.
    - name: RunService
      description: |-
        RunService runs commands, each in a new sandbox or in a live one.

         A run does not depend on the connection that started it: it goes on until
         it exits, times out or is killed.
    - name: SandboxService
      description: SandboxService manages sandboxes that outlive one command.
    - name: SecretService
      description: |-
        SecretService stores the credentials that egress adds to a sandbox's
         requests. It is for admins. No call returns a value.
    - name: SnapshotService
      description: SnapshotService keeps the states of sandboxes, from which CreateSandbox makes new ones. No call returns their content.
    - name: TaskService
      description: TaskService groups sandboxes and runs that belong to one piece of work.
    - name: TemplateService
      description: |-
        TemplateService keeps a tenant's root file systems. A template never changes,
         and a name points at one. `base`, `data` and `browser` are built in.
    - name: TenantService
      description: TenantService manages tenants. Only an operator makes or deletes them, or sees another's.
    - name: UsageService
      description: |-
        UsageService sums what a tenant has used, from the events of its audit log.

         Days and months are those of UTC. An amount of money is a decimal in the price book's currency, such as `12.50`.
    - name: VolumeService
      description: VolumeService manages a tenant's named storage, which outlives sandboxes.
    - name: WebhookService
      description: WebhookService has a tenant's events posted to its own servers. It is for admins.
security:
    - key: []
