name: fs.edit
version: 1.0.0
title: Edit a file
description: >-
  Replaces a piece of text in a file of a workspace. old_text must match exactly, spaces and line ends included,
  and in one place only unless replace_all is set. Otherwise nothing changes.
risk: read
hints: {destructive: true}
handler: fs.edit
input:
  type: object
  properties:
    workspace: {type: string, minLength: 1, maxLength: 64, description: A handle from workspace_open.}
    path: {type: string, minLength: 1, maxLength: 4000, description: "The file, relative to /workspace."}
    old_text: {type: string, minLength: 1}
    new_text: {type: string}
    replace_all: {type: boolean, default: false}
  required: [workspace, path, old_text, new_text]
  additionalProperties: false
output:
  type: object
  properties:
    path: {type: string}
    replacements: {type: integer}
    line: {type: integer, description: Where the first one begins.}
  required: [path, replacements, line]
  additionalProperties: false
