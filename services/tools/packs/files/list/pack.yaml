name: fs.list
version: 1.0.0
title: List a folder
description: >-
  Lists a folder of a workspace by name, level by level. It follows no link, and does not go into .git. If
  next_offset is set, pass it as offset for the rest.
risk: read
hints: {read_only: true, idempotent: true}
handler: fs.list
input:
  type: object
  properties:
    workspace: {type: string, minLength: 1, maxLength: 64, description: A handle from workspace_open.}
    path: {type: string, minLength: 1, maxLength: 4000, default: ".", description: "The folder, relative to /workspace."}
    depth: {type: integer, minimum: 1, maximum: 32, default: 1, description: How many levels to list.}
    offset: {type: integer, minimum: 0, maximum: 1000000000, default: 0, description: How many entries to skip.}
    max_entries: {type: integer, minimum: 1, maximum: 1000, default: 200}
  required: [workspace]
  additionalProperties: false
output:
  type: object
  properties:
    entries:
      type: array
      items:
        type: object
        properties:
          path: {type: string}
          type: {type: string, enum: [file, folder, link, other]}
          size: {type: integer}
          target: {type: string, description: A link's.}
        required: [path, type]
    next_offset: {type: integer, description: Set if there are more.}
  required: [entries]
  additionalProperties: false
