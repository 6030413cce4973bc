name: github.create_issue
version: 1.0.0
title: Open a GitHub issue
description: Opens an issue in a repository.
risk: write
input:
  type: object
  properties:
    owner: {type: string, pattern: '^[A-Za-z0-9_-]{1,100}$', description: The user or organization that has the repository.}
    repo: {type: string, pattern: '^[A-Za-z0-9_.-]{1,100}$', description: "The repository's name, without its owner."}
    title: {type: string, minLength: 1, maxLength: 256}
    body: {type: string, maxLength: 65536, description: In Markdown.}
    labels: {type: array, items: {type: string, minLength: 1}, maxItems: 100, description: Their names.}
    assignees: {type: array, items: {type: string, minLength: 1}, maxItems: 100, description: Their logins.}
    milestone: {type: integer, minimum: 1, description: A milestone's number.}
  required: [owner, repo, title]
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
  method: POST
  url: https://api.github.com/repos/${arg:owner}/${arg:repo}/issues
  headers:
    Authorization: Bearer ${vault:github}
    Accept: application/vnd.github+json
    X-GitHub-Api-Version: "2022-11-28"
  json:
    title: ${arg:title}
    body: ${arg:body}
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
