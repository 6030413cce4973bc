name: fs.read
version: 1.0.0
title: Read a file
description: >-
  Reads a file of a workspace, or a range of it. Text comes as text, a PNG, JPEG, GIF or WebP of up to 4 MiB as
  an image, and anything else in base64. If next_offset is set, pass it as offset to read on.
risk: read
hints: {read_only: true, idempotent: true}
handler: fs.read
input:
  type: object
  properties:
    workspace: {type: string, minLength: 1, maxLength: 64, description: A handle from workspace_open.}
    path: {type: string, minLength: 1, maxLength: 4000, description: "The file, relative to /workspace."}
    offset: {type: integer, minimum: 0, maximum: 1099511627776, default: 0, description: The first byte.}
    start_line: {type: integer, minimum: 1, maximum: 1000000000, default: 1, description: "The first line, counted from offset."}
    line_count: {type: integer, minimum: 1, maximum: 1000000, description: At most so many lines.}
    max_bytes: {type: integer, minimum: 4, maximum: 40960, default: 32768}
  required: [workspace, path]
  additionalProperties: false
output:
  type: object
  properties:
    path: {type: string}
    size: {type: integer, description: "Of the whole file, in bytes."}
    encoding: {type: string, enum: [text, base64, image], description: "For `image` the content is empty, and the image is attached."}
    content: {type: string}
    next_offset: {type: integer, description: Set if there is more.}
  required: [path, size, encoding, content]
  additionalProperties: false
