name: fs.write
version: 1.0.0
title: Write a file
description: >-
  Makes or replaces a file of a workspace, with the folders above it. A write that fails leaves the file as it
  was.
risk: read
hints: {destructive: true, idempotent: true}
handler: fs.write
input:
  type: object
  properties:
    workspace: {type: string, minLength: 1, maxLength: 64, description: A handle from workspace_open.}
    path: {type: string, minLength: 1, maxLength: 4000, description: "The file, relative to /workspace."}
    content: {type: string}
    encoding: {type: string, enum: [text, base64], default: text}
  required: [workspace, path, content]
  additionalProperties: false
output:
  type: object
  properties:
    path: {type: string}
    size: {type: integer}
  required: [path, size]
  additionalProperties: false
