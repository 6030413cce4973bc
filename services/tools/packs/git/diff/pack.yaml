name: git.diff
version: 1.0.0
title: Show a diff
description: >-
  Returns a patch for a repository in a workspace: by default all changes to tracked files since the last
  commit. Untracked files show only in git_status.
risk: read
hints: {read_only: true, idempotent: true}
timeout: 1m
handler: git.diff
input:
  type: object
  properties:
    workspace: {type: string, minLength: 1, maxLength: 64, description: A handle from workspace_open.}
    repository: {type: string, minLength: 1, maxLength: 4000, description: "Its folder, relative to /workspace. Default: the workspace's only repository."}
    from: {type: string, minLength: 1, maxLength: 255, description: "The older commit, such as main or HEAD~2. Default: HEAD."}
    to: {type: string, minLength: 1, maxLength: 255, description: "The newer commit. Default: the files as they are."}
    staged: {type: boolean, default: false, description: "Compare with what is staged, not with the files."}
    paths:
      type: array
      minItems: 1
      maxItems: 100
      items: {type: string, minLength: 1, maxLength: 4000}
      description: "Only these files and folders, relative to the repository. They are not patterns."
  required: [workspace]
  additionalProperties: false
output:
  type: object
  properties:
    patch: {type: string}
    truncated: {type: boolean, description: Only the first 4 MiB are given.}
  required: [patch, truncated]
  additionalProperties: false
