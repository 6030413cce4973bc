name: git.commit
version: 1.0.0
title: Commit changes
description: >-
  Commits all changes of a repository in a workspace, new files included, or those of some paths. It runs no
  hook, and sends nothing anywhere: git_push does that.
risk: read
timeout: 1m
handler: git.commit
input:
  type: object
  properties:
    workspace: {type: string, minLength: 1, maxLength: 64, description: A handle from workspace_open.}
    repository: {type: string, minLength: 1, maxLength: 4000, description: "Its folder, relative to /workspace. Default: the workspace's only repository."}
    message: {type: string, minLength: 1, maxLength: 65536}
    paths:
      type: array
      minItems: 1
      maxItems: 100
      items: {type: string, minLength: 1, maxLength: 4000}
      description: "Only these files and folders, relative to the repository. They are not patterns."
    author_name: {type: string, minLength: 1, maxLength: 200, description: "Default: the repository's user.name, or Agent."}
    author_email: {type: string, minLength: 1, maxLength: 254}
  required: [workspace, message]
  additionalProperties: false
output:
  type: object
  properties:
    commit: {type: string}
    branch: {type: string, description: Empty if HEAD is detached.}
    files: {type: integer, description: How many it changes.}
  required: [commit, branch, files]
  additionalProperties: false
