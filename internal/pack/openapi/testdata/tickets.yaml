openapi: 3.0.3
info: {title: Tickets REST API, version: 2026-01-31}
servers:
  - url: https://{region}.tickets.example/v1/
    variables: {region: {default: api}}
security: [{token: []}]
paths:
  /projects/{project-id}/tickets:
    parameters:
      - $ref: "#/components/parameters/project"
    get:
      operationId: listTickets
      summary: List tickets
      parameters:
        - {name: tag, in: query, schema: {type: array, items: {type: string}}}
        - {name: fields, in: query, explode: false, schema: {type: array, items: {type: string}}}
        - {name: ids, in: query, style: pipeDelimited, schema: {type: array, items: {type: integer, format: int64}}}
        - name: filter
          in: query
          style: deepObject
          schema: {type: object, properties: {state: {type: string, enum: [open, 404]}, deep: {type: object}}}
        - {name: limit, in: query, schema: {type: integer, minimum: 0, exclusiveMinimum: true, default: 20}}
        - {name: X-Trace, in: header, schema: {type: string, pattern: '^[\u0061-z]+$'}}
        - {name: session, in: cookie, schema: {type: string}}
      responses:
        200:
          description: The tickets.
          content:
            application/json:
              schema: {type: array, items: {$ref: "#/components/schemas/Ticket"}}
    post:
      operationId: createTicket
      summary: File a ticket
      parameters:
        - {name: idempotency_key, in: query, schema: {type: string}}
      requestBody:
        required: true
        content:
          application/json:
            schema: {$ref: "#/components/schemas/Ticket"}
      responses:
        201:
          description: The new ticket.
          content:
            application/json:
              schema: {$ref: "#/components/schemas/Ticket"}
  /tickets/{id}/refund:
    post:
      security: [{inURL: []}, {login: []}]
      requestBody:
        content:
          application/x-www-form-urlencoded:
            schema:
              type: object
              required: [cents]
              properties: {cents: {type: integer}, id: {type: string, pattern: "^(?!x)"}}
      responses: {204: {description: Done.}}
  /uploads:
    post:
      operationId: upload
      requestBody:
        content:
          multipart/form-data: {}
components:
  securitySchemes:
    token: {type: http, scheme: Bearer}
    login: {type: http, scheme: basic}
    inURL: {type: apiKey, in: query, name: key}
  parameters:
    project: {name: project-id, in: path, required: true, schema: &text {type: string}}
  schemas:
    Ticket:
      type: object
      required: [id, title]
      properties:
        id: {type: integer, readOnly: true}
        title: {<<: *text, minLength: 1, example: Printer on fire, x-workspace-file: true}
        priority: {type: string, enum: [low, high], nullable: true, default: low}
        parent: {allOf: [{$ref: "#/components/schemas/Ticket"}], nullable: true}
