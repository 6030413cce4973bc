name: github.list_pull_requests
version: 1.0.0
title: List GitHub pull requests
description: Lists a repository's pull requests, newest first, without their text.
risk: read
input:
  type: object
  properties:
    owner: {type: string, pattern: '^[A-Za-z0-9_-]{1,100}$', description: The user or organization that has the repository.}
    repo: {type: string, pattern: '^[A-Za-z0-9_.-]{1,100}$', description: "The repository's name, without its owner."}
    state: {type: string, enum: [open, closed, all], default: open}
    head: {type: string, description: "Only those from this branch, as OWNER:BRANCH."}
    base: {type: string, description: Only those into this branch.}
    sort: {type: string, enum: [created, updated, popularity, long-running]}
    direction: {type: string, enum: [asc, desc]}
    per_page: {type: integer, minimum: 1, maximum: 100, default: 30}
    page: {type: integer, minimum: 1, default: 1}
  required: [owner, repo]
  additionalProperties: false
output:
  type: object
  properties:
    pull_requests:
      type: array
      items:
        type: object
        properties:
          number: {type: integer}
          url: {type: string}
          title: {type: string}
          state: {type: string}
          draft: {type: boolean}
          author: {type: string}
          head: {type: string}
          base: {type: string}
          created_at: {type: string}
          updated_at: {type: string}
          merged_at: {type: [string, "null"]}
    next_page: {type: string, description: Set if there are more. Call again with the next page.}
  required: [pull_requests]
http:
  method: GET
  url: https://api.github.com/repos/${arg:owner}/${arg:repo}/pulls
  headers:
    Authorization: Bearer ${vault:github}
    Accept: application/vnd.github+json
    X-GitHub-Api-Version: "2022-11-28"
  query:
    state: ${arg:state}
    head: ${arg:head}
    base: ${arg:base}
    sort: ${arg:sort}
    direction: ${arg:direction}
    per_page: ${arg:per_page}
    page: ${arg:page}
  reply:
    message: [/body/message, /body/errors]
    pick:
      pull_requests:
        $each: /body
        number: /number
        url: /html_url
        title: /title
        state: /state
        draft: /draft
        author: /user/login
        head: /head/ref
        base: /base/ref
        created_at: /created_at
        updated_at: /updated_at
        merged_at: /merged_at
      next_page: /links/next
