name: git.push
version: 1.0.0
title: Push a commit
description: >-
  Pushes one commit of a workspace's repository, with its history, to a branch of a remote repository. It needs
  an approval, which covers that commit, branch and URL. It never forces, and never deletes.
risk: write
hints: {idempotent: true}
handler: git.push
input:
  type: object
  properties:
    workspace: {type: string, minLength: 1, maxLength: 64, description: A handle from workspace_open.}
    url: {type: string, maxLength: 2000, description: "The repository's http or https URL, without a login."}
    repository: {type: string, minLength: 1, maxLength: 4000, description: "Its folder, relative to /workspace. Default: the workspace's only repository."}
    revision: {type: string, minLength: 1, maxLength: 255, description: "The commit to push. Default: HEAD."}
    branch: {type: string, minLength: 1, maxLength: 255, description: "The remote branch, which is made if need be. Default: the name of the local one."}
  required: [workspace, url]
  additionalProperties: false
output:
  type: object
  properties:
    url: {type: string}
    branch: {type: string}
    commit: {type: string}
    outcome: {type: string, enum: [created, updated, up_to_date]}
    message: {type: string, description: "What the server said, such as a link for a pull request."}
  required: [url, branch, commit, outcome]
  additionalProperties: false
