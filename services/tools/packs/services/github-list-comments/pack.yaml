name: github.list_comments
version: 1.0.0
title: List GitHub comments
description: Lists the comments on an issue or in a pull request's conversation, oldest first.
risk: read
input:
  type: object
  properties:
    owner: {type: string, pattern: '^[A-Za-z0-9_-]{1,100}$', description: The user or organization that has the repository.}
    repo: {type: string, pattern: '^[A-Za-z0-9_.-]{1,100}$', description: "The repository's name, without its owner."}
    number: {type: integer, minimum: 1, description: The number of an issue or a pull request.}
    since: {type: string, format: date-time, description: "Only those updated since, as in 2026-01-31T00:00:00Z."}
    per_page: {type: integer, minimum: 1, maximum: 100, default: 30}
    page: {type: integer, minimum: 1, default: 1}
  required: [owner, repo, number]
  additionalProperties: false
output:
  type: object
  properties:
    comments:
      type: array
      items:
        type: object
        properties:
          id: {type: integer}
          url: {type: string}
          author: {type: string}
          body: {type: string}
          created_at: {type: string}
          updated_at: {type: string}
    next_page: {type: string, description: Set if there are more. Call again with the next page.}
  required: [comments]
http:
  method: GET
  url: https://api.github.com/repos/${arg:owner}/${arg:repo}/issues/${arg:number}/comments
  headers:
    Authorization: Bearer ${vault:github}
    Accept: application/vnd.github+json
    X-GitHub-Api-Version: "2022-11-28"
  query:
    since: ${arg:since}
    per_page: ${arg:per_page}
    page: ${arg:page}
  reply:
    message: [/body/message, /body/errors]
    pick:
      comments:
        $each: /body
        id: /id
        url: /html_url
        author: /user/login
        body: /body
        created_at: /created_at
        updated_at: /updated_at
      next_page: /links/next
