name: github.create_comment
version: 1.0.0
title: Comment on GitHub
description: Adds a comment to an issue or to a pull request's conversation.
risk: write
input:
  type: object
  properties:
    owner: {type: string, pattern: '^[A-Za-z0-9_-]{1,100}$', description: The user or organization that has the repository.}
    repo: {type: string, pattern: '^[A-Za-z0-9_.-]{1,100}$', description: "The repository's name, without its owner."}
    number: {type: integer, minimum: 1, description: The number of an issue or a pull request.}
    body: {type: string, minLength: 1, maxLength: 65536, description: In Markdown.}
  required: [owner, repo, number, body]
  additionalProperties: false
output:
  type: object
  properties:
    id: {type: integer}
    url: {type: string}
  required: [id]
http:
  method: POST
  url: https://api.github.com/repos/${arg:owner}/${arg:repo}/issues/${arg:number}/comments
  headers:
    Authorization: Bearer ${vault:github}
    Accept: application/vnd.github+json
    X-GitHub-Api-Version: "2022-11-28"
  json:
    body: ${arg:body}
  reply:
    message: [/body/message, /body/errors]
    pick:
      id: /body/id
      url: /body/html_url
