# Generated with protoc-gen-openapi
# https://github.com/google/gnostic/tree/master/cmd/protoc-gen-openapi

openapi: 3.0.3
info:
    title: Glovebox
    version: v1
paths:
    /v1/hosts:
        get:
            tags:
                - FleetService
            description: ListHosts lists the live hosts. It is for operators.
            operationId: FleetService_ListHosts
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListHostsResponse'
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
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListRunsResponse'
        post:
            tags:
                - RunService
            description: |-
                CreateRun runs a command and returns its result with the first 4 MiB of
                 each stream. With `background` it returns once the command has started.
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
                  description: Wait up to this long for the run to finish.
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
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListSandboxesResponse'
        post:
            tags:
                - SandboxService
            description: CreateSandbox returns once the sandbox can run a command.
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
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Sandbox'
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
    /v1/sandboxes/{id}/extend:
        post:
            tags:
                - SandboxService
            description: ExtendSandbox makes a sandbox live at least `ttl` from now. It never shortens a life.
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
    /v1/tasks/{id}/stop:
        post:
            tags:
                - TaskService
            description: StopTask kills a task's sandboxes and refuses new ones.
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
    /v1/templates:
        get:
            tags:
                - FleetService
            description: ListTemplates lists the templates that some host has.
            operationId: FleetService_ListTemplates
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListTemplatesResponse'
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
        delete:
            tags:
                - TenantService
            description: DeleteTenant revokes a tenant's keys and kills its sandboxes. Its name stays taken.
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
        CreateKeyRequest:
            type: object
            properties:
                role:
                    type: string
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
                    description: The root file system. Default `base`.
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
                user:
                    type: string
                    description: Default `user`.
                cwd:
                    type: string
                    description: The working folder. Default /workspace.
                openStdin:
                    type: boolean
                    description: Keeps standard input open for WriteRunInput. It is closed otherwise.
                terminal:
                    allOf:
                        - $ref: '#/components/schemas/TerminalSize'
                    description: Runs the command on a terminal, whose output arrives as stdout.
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
                    description: The root file system. Default `base`.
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
                policyName:
                    type: string
                    description: A stored policy, in place of `policy`.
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
        CreateTenantRequest:
            type: object
            properties:
                name:
                    type: string
                    description: Lower-case letters, digits and hyphens.
                settings:
                    $ref: '#/components/schemas/TenantSettings'
        DeleteInputResponse:
            type: object
            properties: {}
        DeletePolicyResponse:
            type: object
            properties: {}
        DeleteSecretResponse:
            type: object
            properties: {}
        DeleteTenantResponse:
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
        ExtendSandboxRequest:
            type: object
            properties:
                id:
                    type: string
                ttl:
                    pattern: ^-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,9})?s$
                    type: string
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
                linkTarget:
                    type: string
            description: FileInfo describes a file. In names, bytes that are not UTF-8 become U+FFFD.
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
            description: Host is one compute machine, as of its last heartbeat.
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
                revokedAt:
                    type: string
                    format: date-time
                ceiling:
                    type: string
                    description: Unset if the tenant's ceiling alone bounds the key.
            description: Key lets its holder act for one tenant in one role.
        ListFilesResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/FileInfo'
                nextPageToken:
                    type: string
        ListHostsResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Host'
        ListInputsResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/StoredInput'
                nextPageToken:
                    type: string
        ListKeysResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Key'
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
        ListRunsResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Run'
                nextPageToken:
                    type: string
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
        MakeFolderRequest:
            type: object
            properties:
                sandboxId:
                    type: string
                path:
                    type: string
                user:
                    type: string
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
        PolicyFault:
            type: object
            properties:
                source:
                    type: string
                    description: '`policy`, `ceiling` or `rego`.'
                line:
                    type: integer
                    description: Counted from 1. Zero where `message` says the place, or there is none.
                    format: uint32
                key:
                    type: string
                    description: Such as `egress.allow`.
                message:
                    type: string
            description: PolicyFault is one fault in a policy, a ceiling or a Rego module.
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
        PutPolicyRequest:
            type: object
            properties:
                name:
                    type: string
                    description: Lower-case letters, digits, dots, hyphens and underscores.
                policy:
                    type: string
                    description: YAML or JSON text.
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
                    $ref: '#/components/schemas/OauthClient'
                vault:
                    $ref: '#/components/schemas/VaultLease'
                aws:
                    $ref: '#/components/schemas/AwsKey'
        RemoveFileResponse:
            type: object
            properties: {}
        ResizeRunRequest:
            type: object
            properties:
                id:
                    type: string
                terminal:
                    $ref: '#/components/schemas/TerminalSize'
        ResizeRunResponse:
            type: object
            properties: {}
        Run:
            type: object
            properties:
                id:
                    type: string
                sandboxId:
                    type: string
                state:
                    type: string
                    description: '`running` or `finished`.'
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
                finishedAt:
                    type: string
                    format: date-time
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
            description: Run is one command and its result.
        Sandbox:
            type: object
            properties:
                id:
                    type: string
                state:
                    type: string
                    description: '`starting`, `running` or `ended`.'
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
                createdAt:
                    type: string
                    format: date-time
                expiresAt:
                    type: string
                    format: date-time
                endedAt:
                    type: string
                    format: date-time
                trust:
                    type: string
            description: Sandbox is one isolated machine. It serves one tenant once.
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
                    $ref: '#/components/schemas/OauthClient'
                vault:
                    $ref: '#/components/schemas/VaultLease'
                aws:
                    $ref: '#/components/schemas/AwsKey'
                version:
                    type: string
                    description: Changes with each put.
                createdAt:
                    type: string
                    format: date-time
                updatedAt:
                    type: string
                    format: date-time
            description: Secret is all of a stored credential but its value.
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
        StopTaskRequest:
            type: object
            properties:
                id:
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
            description: StoredInput describes a file that an admin has stored.
        SuggestPolicyResponse:
            type: object
            properties:
                policy:
                    type: string
                    description: YAML text. Sandboxed code chose its hosts and paths, so read it before using it.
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
                labels:
                    type: array
                    items:
                        type: string
                    description: The labels of the inputs that it has been given. It reaches only rules that accept them all.
            description: Task is the unit that a policy attaches to.
        Template:
            type: object
            properties:
                name:
                    type: string
                digest:
                    type: string
            description: Template is an immutable root file system.
        Tenant:
            type: object
            properties:
                name:
                    type: string
                settings:
                    $ref: '#/components/schemas/TenantSettings'
                liveSandboxes:
                    type: integer
                    description: Sandboxes that count against `max_sandboxes` now.
                    format: uint32
                createdAt:
                    type: string
                    format: date-time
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
            description: |-
                TenantSettings are an operator's choices; the tenant's own admin may set `ceiling`,
                 `rego` and `redact_patterns` too. In a request, an unset field keeps its value or default.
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
        UpdateTenantRequest:
            type: object
            properties:
                name:
                    type: string
                settings:
                    $ref: '#/components/schemas/TenantSettings'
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
tags:
    - name: FileService
      description: |-
        FileService works on a live sandbox's files, with the rights that a command
         of `user` (default `user`, or `root`) has there. Paths resolve inside the
         sandbox; relative ones start at /workspace.
    - name: FleetService
      description: FleetService shows what the hosts offer.
    - name: InputService
      description: InputService keeps files that a tenant's sandboxes can be given by id. No call returns their content.
    - name: KeyService
      description: KeyService manages API keys. It is for admins.
    - name: PolicyService
      description: PolicyService stores, checks, suggests and applies policies.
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
    - name: TaskService
      description: TaskService groups sandboxes and runs that belong to one piece of work.
    - name: TenantService
      description: TenantService manages tenants. Only an operator makes or deletes them, or sees another's.
