name: git.log
version: 1.0.0
title: List commits
description: >-
  Lists the commits of a repository in a workspace, newest first.
risk: read
hints: {read_only: true, idempotent: true}
timeout: 1m
handler: git.log
input:
  type: object
  properties:
    workspace: {type: string, minLength: 1, maxLength: 64, description: A handle from workspace_open.}
    repository: {type: string, minLength: 1, maxLength: 4000, description: "Its folder, relative to /workspace. Default: the workspace's only repository."}
    revision: {type: string, minLength: 1, maxLength: 255, description: "The commit to go back from. Default: HEAD."}
    paths:
      type: array
      minItems: 1
      maxItems: 100
      items: {type: string, minLength: 1, maxLength: 4000}
      description: "Only commits that change these, relative to the repository. They are not patterns."
    max_commits: {type: integer, minimum: 1, maximum: 200, default: 20}
    skip: {type: integer, minimum: 0, maximum: 1000000, default: 0}
  required: [workspace]
  additionalProperties: false
output:
  type: object
  properties:
    commits:
      type: array
      items:
        type: object
        properties:
          id: {type: string}
          author: {type: string}
          date: {type: string}
          message: {type: string, description: Up to 2000 characters.}
        required: [id, author, date, message]
    truncated: {type: boolean, description: There are older ones. Use skip.}
  required: [commits, truncated]
  additionalProperties: false
