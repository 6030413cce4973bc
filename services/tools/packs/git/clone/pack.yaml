name: git.clone
version: 1.0.0
title: Clone a repository
description: >-
  Clones a git repository into a workspace, without its submodules. Any login is added outside the sandbox, so
  give none. The workspace itself has no network: git fetch and git pull do not work there.
risk: read
handler: git.clone
input:
  type: object
  properties:
    workspace: {type: string, minLength: 1, maxLength: 64, description: A handle from workspace_open.}
    url: {type: string, maxLength: 2000, description: "The repository's http or https URL, without a login."}
    repository: {type: string, minLength: 1, maxLength: 4000, description: "A new or empty folder for it, relative to /workspace. Default: the last part of the URL."}
    branch: {type: string, minLength: 1, maxLength: 255, description: "The branch or tag to check out."}
    depth: {type: integer, minimum: 1, maximum: 1000000, description: "Fetch only so many commits, of one branch. Use it for a large repository."}
  required: [workspace, url]
  additionalProperties: false
output:
  type: object
  properties:
    repository: {type: string, description: Its folder.}
    branch: {type: string, description: Empty if HEAD is detached.}
    commit: {type: string, description: Empty if it has none.}
  required: [repository, branch, commit]
  additionalProperties: false
