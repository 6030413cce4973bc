# What tools/apispec adds to the API's OpenAPI file. The routes are those of services/api/internal/server/routes.go.

paths:
  /v1/sandboxes/{sandboxId}/files/content:
    get:
      tags: [FileService]
      description: ReadFile returns a file's bytes. A download that fails midway breaks its connection.
      operationId: FileService_ReadFile
      parameters:
        - &sandbox {name: sandboxId, in: path, required: true, schema: {type: string}}
        - &path {name: path, in: query, required: true, description: Absolute or relative to `/workspace`., schema: {type: string}}
        - &user {name: user, in: query, description: Default `user`., schema: {type: string, enum: [user, root]}}
        - {name: offset, in: query, description: The bytes to skip., schema: {type: integer, format: int64, minimum: 0}}
      responses:
        "200":
          description: OK
          content: &bytes
            application/octet-stream: &binary {schema: {type: string, format: binary}}
    put:
      tags: [FileService]
      description: WriteFile replaces a file with the body. An upload that breaks off leaves the file as it was.
      operationId: FileService_WriteFile
      parameters:
        - *sandbox
        - *path
        - *user
        - {name: mode, in: query, description: "The permissions in octal, such as `755`.", schema: {type: string, pattern: "^[0-7]+$"}}
      requestBody: {content: *bytes}
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: {$ref: "#/components/schemas/FileInfo"}
  /v1/artifacts/{id}/content:
    get:
      tags: [ArtifactService]
      description: ReadArtifact returns an artifact's bytes, as a download that no browser renders.
      operationId: ArtifactService_ReadArtifact
      parameters:
        - {name: id, in: path, required: true, schema: {type: string}}
      responses:
        "200": {description: OK, content: *bytes}
  /v1/layers:
    post:
      tags: [TemplateService]
      description: UploadLayer checks and stores a tar archive, plain or in gzip, bzip2 or zstd. A repeat is harmless.
      operationId: TemplateService_UploadLayer
      requestBody: {required: true, content: *bytes}
      responses:
        "200":
          description: OK
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Layer"}
  /v1/audit/export:
    get:
      tags: [AuditService]
      description: ExportAudit returns the whole log as JSON Lines. An export that fails midway breaks its connection.
      operationId: AuditService_ExportAudit
      parameters:
        - {name: format, in: query, description: "Only `jsonl`, the default, can be verified.", schema: {type: string, enum: [jsonl, ocsf, otlp]}}
        - {name: tenant, in: query, description: "A tenant that was deleted, for an operator. Default: the key's own.", schema: {type: string}}
      responses:
        "200":
          description: OK
          content: {application/jsonl: *binary}
  /v1/invoice.csv:
    get:
      tags: [UsageService]
      description: GetInvoiceCSV is GetInvoice as a table.
      operationId: UsageService_GetInvoiceCSV
      parameters:
        - {name: tenant, in: query, description: Default the caller's. Only an operator names another., schema: {type: string}}
        - {name: month, in: query, description: "As YYYY-MM. Default: this month so far.", schema: {type: string}}
      responses:
        "200":
          description: OK
          content:
            text/csv:
              schema: {type: string}

components:
  parameters:
    IdempotencyKey:
      name: Idempotency-Key
      in: header
      description: Makes a repeat of the request within 24 hours return what the first one made.
      schema: {type: string, maxLength: 255}
  schemas:
    Layer:
      type: object
      properties:
        digest: {type: string, description: "Of the archive as Glovebox rewrote it, so not that of an OCI manifest."}
        sizeMib: {type: integer, format: uint32, description: What it takes when unpacked.}
        entries: {type: integer, format: uint32}

x-operations:
  ? .*_(Create(Input|Kernel|Key|Preview|Run|Sandbox|Snapshot|Task|Tenant|Volume|Webhook)|(Delete|Restart)Kernel|ForkSandbox|ImportTemplate|RunCell)
  : parameters:
      - $ref: "#/components/parameters/IdempotencyKey"
