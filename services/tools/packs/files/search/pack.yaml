name: fs.search
version: 1.0.0
title: Search files
description: >-
  Finds the lines that hold some text, or match a regular expression, in a workspace's files. It leaves out
  .git, links, binary files and those over 16 MiB.
risk: read
hints: {read_only: true, idempotent: true}
handler: fs.search
input:
  type: object
  properties:
    workspace: {type: string, minLength: 1, maxLength: 64, description: A handle from workspace_open.}
    pattern: {type: string, minLength: 1, maxLength: 2000}
    regex: {type: boolean, default: false, description: "Read the pattern as a regular expression, in Python's syntax."}
    ignore_case: {type: boolean, default: false}
    path: {type: string, minLength: 1, maxLength: 4000, default: ".", description: "The folder or file to search, relative to /workspace."}
    glob: {type: string, minLength: 1, maxLength: 255, default: "*", description: "Only files whose names match, such as *.py or *.{js,ts}. With a slash it is matched against the path below `path`."}
    max_matches: {type: integer, minimum: 1, maximum: 1000, default: 100}
    timeout: {type: number, minimum: 0.1, maximum: 45, default: 20, description: Seconds after which it returns what it has found.}
  required: [workspace, pattern]
  additionalProperties: false
output:
  type: object
  properties:
    matches:
      type: array
      items:
        type: object
        properties:
          path: {type: string}
          line: {type: integer}
          text: {type: string, description: Up to 240 characters of the line.}
        required: [path, line, text]
    skipped: {type: integer, description: "Files that were binary, too large or unreadable."}
    stopped_by: {type: string, enum: [max_matches, timeout], description: Set if there may be more.}
  required: [matches, skipped]
  additionalProperties: false
