# What tools/apispec adds to the OpenAPI files of both the API and the tool layer.

security:
  - key: []

components:
  securitySchemes:
    key: {type: http, scheme: bearer, description: An API key. Its role says what it may do.}
  responses:
    Failure:
      description: The call failed.
      content:
        application/json:
          schema: {$ref: "#/components/schemas/Failure"}
  schemas:
    Failure:
      type: object
      required: [code, message]
      properties:
        code: {type: string, description: "A code of Connect, such as `invalid_argument`."}
        message: {type: string, description: Names the field or the limit at fault.}

x-operations:
  ".*":
    responses:
      default: {$ref: "#/components/responses/Failure"}
