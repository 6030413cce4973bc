name: git.status
version: 1.0.0
title: Show what has changed
description: >-
  Lists the files of a repository in a workspace that differ from its last commit, with the current branch and
  commit.
risk: read
hints: {read_only: true, idempotent: true}
timeout: 1m
handler: git.status
input:
  type: object
  properties:
    workspace: {type: string, minLength: 1, maxLength: 64, description: A handle from workspace_open.}
    repository: {type: string, minLength: 1, maxLength: 4000, description: "Its folder, relative to /workspace. Default: the workspace's only repository."}
  required: [workspace]
  additionalProperties: false
output:
  type: object
  properties:
    branch: {type: string, description: Empty if HEAD is detached.}
    commit: {type: string, description: Empty if it has none.}
    clean: {type: boolean}
    changes:
      type: array
      items:
        type: object
        properties:
          path: {type: string}
          staged: {type: string, enum: [added, modified, deleted]}
          unstaged: {type: string, enum: [added, modified, deleted, untracked, conflicted]}
        required: [path]
    truncated: {type: boolean}
  required: [branch, commit, clean, changes, truncated]
  additionalProperties: false
