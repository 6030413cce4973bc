name: github.get_pull_request
version: 1.0.0
title: Read a GitHub pull request
description: Returns one pull request with its text, its branches and the size of its change.
risk: read
input:
  type: object
  properties:
    owner: {type: string, pattern: '^[A-Za-z0-9_-]{1,100}$', description: The user or organization that has the repository.}
    repo: {type: string, pattern: '^[A-Za-z0-9_.-]{1,100}$', description: "The repository's name, without its owner."}
    number: {type: integer, minimum: 1, description: The pull request's number.}
  required: [owner, repo, number]
  additionalProperties: false
output:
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
    body: {type: [string, "null"]}
    head_sha: {type: string}
    labels: {type: array, items: {type: string}}
    assignees: {type: array, items: {type: string}}
    mergeable: {type: [boolean, "null"], description: Null while GitHub works it out.}
    comments: {type: integer}
    commits: {type: integer}
    additions: {type: integer}
    deletions: {type: integer}
    changed_files: {type: integer}
  required: [number]
http:
  method: GET
  url: https://api.github.com/repos/${arg:owner}/${arg:repo}/pulls/${arg:number}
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
      draft: /body/draft
      author: /body/user/login
      head: /body/head/ref
      base: /body/base/ref
      created_at: /body/created_at
      updated_at: /body/updated_at
      merged_at: /body/merged_at
      body: /body/body
      head_sha: /body/head/sha
      labels: /body/labels/*/name
      assignees: /body/assignees/*/login
      mergeable: /body/mergeable
      comments: /body/comments
      commits: /body/commits
      additions: /body/additions
      deletions: /body/deletions
      changed_files: /body/changed_files
