name: artifact.read
version: 1.0.0
title: Read an artifact
description: >-
  Reads a piece of an artifact: a result that was too large to return, or a file that a call left in /outputs.
  Text comes as text, an image as an image, and anything else in base64. Go on from next_offset.
risk: read
hints: {read_only: true, idempotent: true}
handler: artifact.read
input:
  type: object
  properties:
    id: {type: string, minLength: 1, maxLength: 64, description: "The artifact's id, art_…"}
    offset: {type: integer, minimum: 0, maximum: 1099511627776, default: 0, description: The first byte.}
    max_bytes: {type: integer, minimum: 4, maximum: 40960, default: 32768}
  required: [id]
  additionalProperties: false
output:
  type: object
  properties:
    path: {type: string}
    size: {type: integer, description: "Of the whole artifact, in bytes."}
    encoding: {type: string, enum: [text, base64, image], description: "For `image` the content is empty, and the image is attached."}
    content: {type: string}
    next_offset: {type: integer, description: Set if there is more.}
  required: [path, size, encoding, content]
  additionalProperties: false
