name: workspace.close
version: 1.0.0
title: Close a workspace
description: >-
  Ends a workspace and all that runs in it, and deletes its files. Artifacts stay. Closing one that has ended
  changes nothing.
risk: read
hints: {destructive: true, idempotent: true}
handler: workspace.close
input:
  type: object
  properties:
    workspace: {type: string, minLength: 1, maxLength: 64, description: A handle from workspace_open.}
  required: [workspace]
  additionalProperties: false
output:
  type: object
  properties:
    workspace: {type: string}
    ending: {type: string, description: "`closed`, or how it had ended before."}
  required: [workspace, ending]
  additionalProperties: false
