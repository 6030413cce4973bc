name: vision.ocr
version: 1.0.0
title: Read the text in an image
description: >-
  Reads the English text in a PNG, JPEG, WebP, GIF, BMP or TIFF image, from a workspace or as base64. Returns the
  text, and each word with its box in pixels from the top left and a confidence from 0 to 100.
risk: read
hints: {read_only: true, idempotent: true}
input:
  type: object
  properties:
    workspace: {type: string, description: "The handle of the workspace that a path is in, from workspace_open."}
    path: {type: string, minLength: 1, maxLength: 1024, x-workspace-file: true, description: The image's path in the workspace.}
    base64: {type: string, minLength: 1, contentEncoding: base64, description: "The image itself, in place of `path`."}
    layout: {type: string, enum: [screen, document], default: screen, description: "`screen` for scattered text on any colors; `document` for a scan, whose columns are read in order."}
    max_words: {type: integer, minimum: 0, maximum: 10000, default: 500, description: The most boxes to return. `text` is always whole.}
  if: {not: {anyOf: [{required: [path]}, {required: [workspace]}]}}
  then: {required: [base64]}
  dependentSchemas:
    workspace: {if: {not: {required: [base64]}}, then: {required: [path]}}
    path: {properties: {base64: false}}
  additionalProperties: false
output:
  type: object
  properties:
    width: {type: integer}
    height: {type: integer}
    text: {type: string}
    truncated: {type: boolean}
    words:
      type: array
      items:
        type: object
        properties: {text: {type: string}, x: {type: integer}, y: {type: integer}, width: {type: integer}, height: {type: integer}, confidence: {type: integer}}
        required: [text, x, y, width, height, confidence]
  required: [width, height, text, words, truncated]
  additionalProperties: false
run:
  command: [python3, /inputs/pack/vision_ocr.py]
