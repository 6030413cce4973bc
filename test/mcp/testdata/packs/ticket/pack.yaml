name: tickets.create
version: 1.0.0
description: Files a ticket.
family: tickets
risk: write
input:
  type: object
  properties:
    title: {type: string}
    labels:
      type: array
      items: {type: object, properties: {name: {type: string}}}
  required: [title]
  additionalProperties: false
output:
  type: object
  properties:
    id: {type: integer}
    by: {type: string}
  required: [id]
http:
  method: POST
  url: https://api.tickets.example/v1/tickets
  headers:
    Authorization: Bearer ${vault:tickets}
  json:
    title: ${arg:title}
  reply:
    pick: {id: /body/id, by: /body/by}
