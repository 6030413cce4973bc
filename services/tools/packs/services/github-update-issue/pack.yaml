name: github.update_issue
version: 1.0.0
title: Change a GitHub issue
description: Changes, closes or reopens an issue. Give at least one thing to change; the rest stays as it is.
risk: write
input:
  type: object
  properties:
    owner: {type: string, pattern: '^[A-Za-z0-9_-]{1,100}$', description: The user or organization that has the repository.}
    repo: {type: string, pattern: '^[A-Za-z0-9_.-]{1,100}$', description: "The repository's name, without its owner."}
    number: {type: integer, minimum: 1, description: The issue's number.}
    title: {type: string, minLength: 1, maxLength: 256}
    body: {type: string, maxLength: 65536, description: In Markdown.}
    state: {type: string, enum: [open, closed]}
    state_reason: {type: string, enum: [completed, not_planned, duplicate, reopened]}
    labels: {type: array, items: {type: string, minLength: 1}, maxItems: 100, description: They replace all that it has.}
    assignees: {type: array, items: {type: string, minLength: 1}, maxItems: 100, description: Logins. They replace all that it has.}
    milestone: {type: [integer, "null"], minimum: 1, description: "A milestone's number, or null for none."}
  required: [owner, repo, number]
  minProperties: 4
  additionalProperties: false
output:
  type: object
  properties:
    number: {type: integer}
    url: {type: string}
    title: {type: string}
    state: {type: string}
    labels: {type: array, items: {type: string}}
    assignees: {type: array, items: {type: string}}
  required: [number]
http:
  method: PATCH
  url: https://api.github.com/repos/${arg:owner}/${arg:repo}/issues/${arg:number}
  headers:
    Authorization: Bearer ${vault:github}
    Accept: application/vnd.github+json
    X-GitHub-Api-Version: "2022-11-28"
  json:
    title: ${arg:title}
    body: ${arg:body}
    state: ${arg:state}
    state_reason: ${arg:state_reason}
    labels: ${arg:labels}
    assignees: ${arg:assignees}
    milestone: ${arg:milestone}
  reply:
    message: [/body/message, /body/errors]
    pick:
      number: /body/number
      url: /body/html_url
      title: /body/title
      state: /body/state
      labels: /body/labels/*/name
      assignees: /body/assignees/*/login
