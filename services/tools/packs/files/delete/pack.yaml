name: fs.delete
version: 1.0.0
title: Delete a file or folder
description: >-
  Deletes a file, a link or a folder of a workspace. A folder that is not empty needs recursive.
risk: read
hints: {destructive: true, idempotent: true}
handler: fs.delete
input:
  type: object
  properties:
    workspace: {type: string, minLength: 1, maxLength: 64, description: A handle from workspace_open.}
    path: {type: string, minLength: 1, maxLength: 4000, description: "What to delete, relative to /workspace."}
    recursive: {type: boolean, default: false}
  required: [workspace, path]
  additionalProperties: false
output:
  type: object
  properties:
    path: {type: string}
    type: {type: string, enum: [file, folder, link, other]}
  required: [path, type]
  additionalProperties: false
