name: github.list_issues
version: 1.0.0
title: List GitHub issues
description: Lists a repository's issues, newest first, without their text. GitHub counts pull requests among them.
risk: read
input:
  type: object
  properties:
    owner: {type: string, pattern: '^[A-Za-z0-9_-]{1,100}$', description: The user or organization that has the repository.}
    repo: {type: string, pattern: '^[A-Za-z0-9_.-]{1,100}$', description: "The repository's name, without its owner."}
    state: {type: string, enum: [open, closed, all], default: open}
    labels: {type: array, items: {type: string, minLength: 1}, minItems: 1, maxItems: 100, description: Only issues that have all of these.}
    assignee: {type: string, description: "A login, none, or * for anyone."}
    creator: {type: string, description: A login.}
    sort: {type: string, enum: [created, updated, comments]}
    direction: {type: string, enum: [asc, desc]}
    since: {type: string, format: date-time, description: "Only those updated since, as in 2026-01-31T00:00:00Z."}
    per_page: {type: integer, minimum: 1, maximum: 100, default: 30}
    page: {type: integer, minimum: 1, default: 1}
  required: [owner, repo]
  additionalProperties: false
output:
  type: object
  properties:
    issues:
      type: array
      items:
        type: object
        properties:
          number: {type: integer}
          url: {type: string}
          title: {type: string}
          state: {type: string}
          author: {type: string}
          labels: {type: array, items: {type: string}}
          assignees: {type: array, items: {type: string}}
          comments: {type: integer}
          created_at: {type: string}
          updated_at: {type: string}
          pull_request_url: {type: [string, "null"], description: Set if it is a pull request.}
    next_page: {type: string, description: Set if there are more. Call again with the next page.}
  required: [issues]
http:
  method: GET
  url: https://api.github.com/repos/${arg:owner}/${arg:repo}/issues
  headers:
    Authorization: Bearer ${vault:github}
    Accept: application/vnd.github+json
    X-GitHub-Api-Version: "2022-11-28"
  query:
    state: ${arg:state}
    labels: ${arg:labels:commas}
    assignee: ${arg:assignee}
    creator: ${arg:creator}
    sort: ${arg:sort}
    direction: ${arg:direction}
    since: ${arg:since}
    per_page: ${arg:per_page}
    page: ${arg:page}
  reply:
    message: [/body/message, /body/errors]
    pick:
      issues:
        $each: /body
        number: /number
        url: /html_url
        title: /title
        state: /state
        author: /user/login
        labels: /labels/*/name
        assignees: /assignees/*/login
        comments: /comments
        created_at: /created_at
        updated_at: /updated_at
        pull_request_url: /pull_request/html_url
      next_page: /links/next
