name: NAME
version: 1.0.0
family: FAMILY
# A model reads this to choose the tool.
description: Files a ticket, and returns the service's reply.
# A call at risk write, billing, deploy or pii waits for an approval.
risk: write
input:
  type: object
  properties:
    title: {type: string, minLength: 1, description: The problem in one line.}
    details: {type: string}
  required: [title]
  additionalProperties: false
output:
  type: object
  properties:
    status: {type: integer}
    body: {}
  required: [status, body]
http:
  method: POST
  url: ADDRESS
  headers:
    Authorization: Bearer ${vault:FAMILY}
  json:
    title: ${arg:title}
    details: ${arg:details}
