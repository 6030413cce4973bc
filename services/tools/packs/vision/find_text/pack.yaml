name: vision.find_text
version: 1.0.0
title: Find a text in an image
description: >-
  Finds where an image shows a text. The image comes from a workspace or as base64. Returns each place's box in
  pixels from the top left or, if there is none, the most similar texts that it does show.
risk: read
hints: {read_only: true, idempotent: true}
input:
  type: object
  properties:
    text: {type: string, minLength: 1, maxLength: 200, description: "Whole words on one line. Case, accents, spacing and punctuation do not matter."}
    workspace: {type: string, description: "The handle of the workspace that a path is in, from workspace_open."}
    path: {type: string, minLength: 1, maxLength: 1024, x-workspace-file: true, description: The image's path in the workspace.}
    base64: {type: string, minLength: 1, contentEncoding: base64, description: "The image itself, in place of `path`."}
    layout: {type: string, enum: [screen, document], default: screen, description: "`screen` for scattered text on any colors; `document` for a scan, whose columns are read in order."}
  required: [text]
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
    count: {type: integer}
    similar: {type: array, items: {type: string}}
    matches:
      type: array
      items:
        type: object
        properties: {text: {type: string}, x: {type: integer}, y: {type: integer}, width: {type: integer}, height: {type: integer}, confidence: {type: integer}}
        required: [text, x, y, width, height, confidence]
  required: [width, height, count, matches, similar]
  additionalProperties: false
run:
  command: [python3, /inputs/pack/vision_find_text.py]
