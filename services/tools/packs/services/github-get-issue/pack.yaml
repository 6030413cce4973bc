name: github.get_issue
version: 1.0.0
title: Read a GitHub issue
description: Returns one issue with its text. github.list_comments has its comments.
risk: read
input:
  type: object
  properties:
    owner: {type: string, pattern: '^[A-Za-z0-9_-]{1,100}$', description: The user or organization that has the repository.}
    repo: {type: string, pattern: '^[A-Za-z0-9_.-]{1,100}$', description: "The repository's name, without its owner."}
    number: {type: integer, minimum: 1, description: The issue's number.}
  required: [owner, repo, number]
  additionalProperties: false
output:
  type: object
  properties:
    number: {type: integer}
    url: {type: string}
    title: {type: string}
    state: {type: string}
    state_reason: {type: [string, "null"]}
    body: {type: [string, "null"]}
    author: {type: string}
    labels: {type: array, items: {type: string}}
    assignees: {type: array, items: {type: string}}
    milestone: {type: string}
    comments: {type: integer}
    created_at: {type: string}
    updated_at: {type: string}
    pull_request_url: {type: [string, "null"], description: Set if it is a pull request.}
  required: [number]
http:
  method: GET
  url: https://api.github.com/repos/${arg:owner}/${arg:repo}/issues/${arg:number}
  headers:
    Authorization: Bearer ${vault:github}
    Accept: application/vnd.github+json
    X-GitHub-Api-Version: "2022-11-28"
  reply:
    message: [/body/message, /body/errors]
    pick:
      number: /body/number
      url: /body/html_url
      title: /body/title
      state: /body/state
      state_reason: /body/state_reason
      body: /body/body
      author: /body/user/login
      labels: /body/labels/*/name
      assignees: /body/assignees/*/login
      milestone: /body/milestone/title
      comments: /body/comments
      created_at: /body/created_at
      updated_at: /body/updated_at
      pull_request_url: /body/pull_request/html_url
