name: github.create_pull_request
version: 1.0.0
title: Open a GitHub pull request
description: Opens a pull request from a branch that has been pushed.
risk: write
input:
  type: object
  properties:
    owner: {type: string, pattern: '^[A-Za-z0-9_-]{1,100}$', description: The user or organization that has the repository.}
    repo: {type: string, pattern: '^[A-Za-z0-9_.-]{1,100}$', description: "The repository's name, without its owner."}
    title: {type: string, minLength: 1, maxLength: 256}
    head: {type: string, minLength: 1, description: "The branch with the changes, or OWNER:BRANCH for one in a fork."}
    base: {type: string, minLength: 1, description: The branch to merge them into.}
    body: {type: string, maxLength: 65536, description: In Markdown.}
    draft: {type: boolean}
  required: [owner, repo, title, head, base]
  additionalProperties: false
output:
  type: object
  properties:
    number: {type: integer}
    url: {type: string}
    title: {type: string}
    state: {type: string}
    draft: {type: boolean}
  required: [number]
http:
  method: POST
  url: https://api.github.com/repos/${arg:owner}/${arg:repo}/pulls
  headers:
    Authorization: Bearer ${vault:github}
    Accept: application/vnd.github+json
    X-GitHub-Api-Version: "2022-11-28"
  json:
    title: ${arg:title}
    head: ${arg:head}
    base: ${arg:base}
    body: ${arg:body}
    draft: ${arg:draft}
  reply:
    message: [/body/message, /body/errors]
    pick:
      number: /body/number
      url: /body/html_url
      title: /body/title
      state: /body/state
      draft: /body/draft
