# Generated from proto/ by `make generate`. Do not edit.

openapi: 3.0.3
info:
    title: Glovebox tools
    version: v1
paths:
    /v1/packs:
        get:
            tags:
                - PackService
            description: ListPacks lists, by name, the packs that are approved for the key.
            operationId: PackService_ListPacks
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
                - name: all
                  in: query
                  description: Also those that are not approved for the key. For admins, approvers and auditors.
                  schema:
                    type: boolean
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/ListPacksResponse'
                default:
                    $ref: "#/components/responses/Failure"
        post:
            tags:
                - PackService
            description: AddPack stores a pack's folder as the newest of its name. It is not callable until it is approved.
            operationId: PackService_AddPack
            requestBody:
                content:
                    application/json:
                        schema:
                            $ref: '#/components/schemas/AddPackRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Pack'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/packs/{name}:
        get:
            tags:
                - PackService
            description: GetPack returns a pack with its schemas and its manifest.
            operationId: PackService_GetPack
            parameters:
                - name: name
                  in: path
                  required: true
                  schema:
                    type: string
                - name: newest
                  in: query
                  description: The newest version, in place of the approved one. For keys that review.
                  schema:
                    type: boolean
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Pack'
                default:
                    $ref: "#/components/responses/Failure"
        delete:
            tags:
                - PackService
            description: DeletePack removes a pack that was added, with its approval.
            operationId: PackService_DeletePack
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
                                $ref: '#/components/schemas/DeletePackResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/packs/{name}/approve:
        post:
            tags:
                - PackService
            description: ApprovePack pins the newest version of a pack, and replaces the terms of an earlier approval.
            operationId: PackService_ApprovePack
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
                            $ref: '#/components/schemas/ApprovePackRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Pack'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/packs/{name}/call:
        post:
            tags:
                - PackService
            description: CallPack calls a pack. A call that fails is a reply with `error` set.
            operationId: PackService_CallPack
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
                            $ref: '#/components/schemas/CallPackRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/CallResult'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/packs/{name}/revoke:
        post:
            tags:
                - PackService
            description: RevokePack withdraws a pack's approval.
            operationId: PackService_RevokePack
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
                            $ref: '#/components/schemas/RevokePackRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Pack'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/secrets:
        get:
            tags:
                - ConnectorService
            description: ListCredentials lists credentials by name.
            operationId: ConnectorService_ListCredentials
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
                                $ref: '#/components/schemas/ListCredentialsResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/secrets/{name}:
        get:
            tags:
                - ConnectorService
            description: GetCredential returns where a credential belongs.
            operationId: ConnectorService_GetCredential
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
                                $ref: '#/components/schemas/Credential'
                default:
                    $ref: "#/components/responses/Failure"
        put:
            tags:
                - ConnectorService
            description: PutCredential stores a credential, or replaces the one of that name whole.
            operationId: ConnectorService_PutCredential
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
                            $ref: '#/components/schemas/PutCredentialRequest'
                required: true
            responses:
                "200":
                    description: OK
                    content:
                        application/json:
                            schema:
                                $ref: '#/components/schemas/Credential'
                default:
                    $ref: "#/components/responses/Failure"
        delete:
            tags:
                - ConnectorService
            description: DeleteCredential erases a credential.
            operationId: ConnectorService_DeleteCredential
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
                                $ref: '#/components/schemas/DeleteCredentialResponse'
                default:
                    $ref: "#/components/responses/Failure"
    /v1/tenants/{name}:
        delete:
            tags:
                - PackService
            description: ForgetTenant erases the packs and credentials of a tenant that has been deleted. It is for operators.
            operationId: PackService_ForgetTenant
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
                                $ref: '#/components/schemas/ForgetTenantResponse'
                default:
                    $ref: "#/components/responses/Failure"
components:
    schemas:
        AddPackRequest:
            type: object
            properties:
                files:
                    type: array
                    items:
                        $ref: '#/components/schemas/PackFile'
        ApprovePackRequest:
            type: object
            properties:
                name:
                    type: string
                digest:
                    type: string
                    description: Refuse unless the newest version has this digest.
                terms:
                    allOf:
                        - $ref: '#/components/schemas/Terms'
                    nullable: true
        CallArtifact:
            type: object
            properties:
                id:
                    type: string
                path:
                    type: string
                size:
                    type: string
            description: CallArtifact is a file that the call staged.
        CallError:
            type: object
            properties:
                code:
                    type: string
                    description: 'One of a closed set: see docs/tools.md.'
                message:
                    type: string
                advice:
                    type: string
                    description: What a model should do next, which follows from the code.
                problems:
                    type: array
                    items:
                        $ref: '#/components/schemas/SchemaProblem'
                    description: Where arguments or an output miss their schema.
            description: CallError says what went wrong, and what to try next.
        CallPackRequest:
            type: object
            properties:
                name:
                    type: string
                arguments:
                    type: object
                    description: 'In JSON its numbers are exact. In binary they are doubles: use `arguments_json` for an integer beyond 2^53.'
                    nullable: true
                argumentsJson:
                    type: string
                    description: The arguments as JSON text, in place of `arguments`.
                task:
                    type: string
                    description: 'A task''s id, or a name for one of this key''s. Default: the key''s standing task.'
                wait:
                    pattern: ^-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,9})?s$
                    type: string
                    description: How long to wait for an approver before the reply says `approval_pending`. Default 20 seconds.
                    nullable: true
        CallResult:
            type: object
            properties:
                id:
                    type: string
                taskId:
                    type: string
                output:
                    type: object
                    description: It fits the pack's output schema.
                    nullable: true
                outputJson:
                    type: string
                    description: The same as JSON text, with exact numbers.
                media:
                    type: array
                    items:
                        $ref: '#/components/schemas/Media'
                artifacts:
                    type: array
                    items:
                        $ref: '#/components/schemas/CallArtifact'
                error:
                    allOf:
                        - $ref: '#/components/schemas/CallError'
                    nullable: true
                replayed:
                    type: boolean
                    description: Whether this is the first result of the same write, which was not made again.
                approvalId:
                    type: string
            description: CallResult has either an output or an error.
        Credential:
            type: object
            properties:
                name:
                    type: string
                layer:
                    type: string
                    description: Always `tools`.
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
            description: Credential is all of a stored one but its value.
        DeleteCredentialResponse:
            type: object
            properties: {}
        DeletePackResponse:
            type: object
            properties: {}
        ForgetTenantResponse:
            type: object
            properties: {}
        ListCredentialsResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Credential'
                nextPageToken:
                    type: string
        ListPacksResponse:
            type: object
            properties:
                items:
                    type: array
                    items:
                        $ref: '#/components/schemas/Pack'
                nextPageToken:
                    type: string
        Media:
            type: object
            properties:
                name:
                    type: string
                mediaType:
                    type: string
                data:
                    type: string
                    format: bytes
            description: Media is an image, a sound or a document for the model.
        Pack:
            type: object
            properties:
                name:
                    type: string
                version:
                    type: string
                description:
                    type: string
                family:
                    type: string
                risk:
                    type: string
                trust:
                    type: string
                template:
                    type: string
                digest:
                    type: string
                state:
                    type: string
                    description: '`approved`, `unapproved`, or `changed`: an earlier version is approved, and stays in use.'
                newestDigest:
                    type: string
                    description: What an approval would pin now.
                builtIn:
                    type: boolean
                secrets:
                    type: array
                    items:
                        type: string
                    description: The connector credentials that it names.
                approval:
                    allOf:
                        - $ref: '#/components/schemas/PackApproval'
                    description: Only for keys that review.
                    nullable: true
                inputSchema:
                    type: object
                    description: The rest is left out of a list.
                    nullable: true
                outputSchema:
                    type: object
                    nullable: true
                files:
                    type: array
                    items:
                        $ref: '#/components/schemas/PackFile'
                    description: Only for keys that review.
                kind:
                    type: string
                    description: '`run`: a program in a sandbox. `http`: one request. `handler`: code of the tool layer.'
                takes:
                    type: array
                    items:
                        type: string
                    description: The fields of Terms that mean something for it. An approval with any other is refused.
                title:
                    type: string
                    description: A name for people, if it has one.
                isolation:
                    type: string
                    description: The weakest isolation that its sandbox may have, under its terms. Empty if it has none, or if the tenant decides.
                inputSchemaJson:
                    type: string
                    description: The schemas as JSON text, with exact numbers and with properties in their author's order. Left out of a list.
                outputSchemaJson:
                    type: string
                conduct:
                    allOf:
                        - $ref: '#/components/schemas/PackConduct'
                    description: Left out of a list, and only for keys that review.
                    nullable: true
            description: 'Pack is a tool: its approved version if it has one, or else its newest.'
        PackApproval:
            type: object
            properties:
                terms:
                    allOf:
                        - $ref: '#/components/schemas/Terms'
                    nullable: true
                keyId:
                    type: string
                    description: Empty for those that the first tenant starts with.
                owner:
                    type: string
                time:
                    type: string
                    format: date-time
                    nullable: true
            description: PackApproval is an admin's word on one digest.
        PackConduct:
            type: object
            properties:
                command:
                    type: array
                    items:
                        type: string
                    description: The program of a `run` pack.
                method:
                    type: string
                    description: The request of an `http` pack, with its placeholders. Either is empty if an argument gives it.
                url:
                    type: string
                policy:
                    type: string
                    description: Its sandbox's policy, as JSON. Empty if it has none.
                targetArgument:
                    type: string
                    description: The argument that chooses where its sandbox may go, if one does, and the hosts that it may name.
                targetHosts:
                    type: array
                    items:
                        type: string
                timeout:
                    pattern: ^-?(?:0|[1-9][0-9]{0,11})(?:\.[0-9]{1,9})?s$
                    type: string
                    nullable: true
            description: PackConduct is what a call of a pack does and may reach, as its manifest and its family settle it.
        PackFile:
            type: object
            properties:
                path:
                    type: string
                    description: Relative, with slashes.
                content:
                    type: string
                    format: bytes
            description: PackFile is one file of a pack's folder.
        PutCredentialRequest:
            type: object
            properties:
                name:
                    type: string
                value:
                    type: string
                    description: 8 bytes to 16 KiB, without control characters.
                hosts:
                    type: array
                    items:
                        type: string
                    description: 'The only hosts that it is sent to: exact names, or `*.SUFFIX`.'
                scope:
                    type: string
                    description: 'What approvers and standing rules know it by. Default: its name.'
                risk:
                    type: string
                    description: Default `write`.
                header:
                    type: string
                    description: 'The header that carries it where a manifest does not place it, with `{}` for the value. Default `Authorization: Bearer {}`.'
        RevokePackRequest:
            type: object
            properties:
                name:
                    type: string
        SchemaProblem:
            type: object
            properties:
                pointer:
                    type: string
                    description: A JSON pointer.
                expected:
                    type: string
            description: SchemaProblem is one way in which a value misses its schema.
        Terms:
            type: object
            properties:
                keyIds:
                    type: array
                    items:
                        type: string
                    description: 'The keys that may call it. Default: each key of the tenant that calls packs.'
                isolation:
                    type: string
                    description: In place of the manifest's trust and isolation. The tenant's floor still holds.
                hosts:
                    type: array
                    items:
                        type: string
                    description: Hosts, or `*.SUFFIX`, for a pack whose reach an admin sets or extends.
                secrets:
                    type: array
                    items:
                        type: string
                    description: Connector credentials that a pack without a fixed host may send to their own hosts.
                tokenScope:
                    type: string
                    description: The scope of the sandbox layer's secret that egress adds to the requests of the pack's sandbox.
                accepts:
                    type: array
                    items:
                        type: string
                    description: The labels under which it still reaches its hosts.
            description: Terms are what an admin adds to a pack in approving it.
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
    - name: ConnectorService
      description: |-
        ConnectorService stores the credentials that the tool layer adds to its own
         requests. It is for admins. No call returns a value.
    - name: PackService
      description: PackService is the tool layer's registry, and calls its packs. It is served on the tool layer's own port.
security:
    - key: []
