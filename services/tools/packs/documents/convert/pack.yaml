name: doc.convert
version: 1.0.0
title: Convert a document
description: >-
  Converts a file, from a workspace or as base64, between any two of PDF, DOCX, HTML, Markdown and text. The result
  becomes an artifact or a file in the workspace, and one that is text is also returned. Headings, lists, tables,
  links and emphasis are kept; from a PDF, only the text is.
risk: read
hints: {idempotent: true}
input:
  type: object
  properties:
    to: {type: string, enum: [pdf, docx, html, markdown, text], description: The format to make.}
    workspace: {type: string, description: "The handle of the workspace that a path is in, from workspace_open."}
    path: {type: string, minLength: 1, maxLength: 1024, x-workspace-file: true, description: The file's path in the workspace.}
    base64: {type: string, minLength: 1, contentEncoding: base64, description: "The file itself, in place of `path`."}
    format: {type: string, enum: [pdf, docx, html, markdown, text], description: "The file's format, where its content and name do not tell."}
    output_path: {type: string, minLength: 1, maxLength: 1024, x-workspace-output: true, description: "Save the result at this path in the workspace, rather than as an artifact."}
    paper: {type: string, enum: [a4, a3, letter, legal], default: a4, description: The PDF's paper size.}
    landscape: {type: boolean, default: false, description: Whether the PDF's pages lie on their side.}
    ocr: {type: boolean, default: false, description: "Read a PDF's pages that have no text as scans, up to 20."}
    max_chars: {type: integer, minimum: 0, maximum: 200000, default: 10000, description: The most text to return.}
  required: [to]
  if: {not: {anyOf: [{required: [path]}, {required: [workspace]}]}}
  then: {required: [base64]}
  dependentSchemas:
    workspace: {if: {not: {required: [base64]}}, then: {required: [path]}}
    path: {properties: {base64: false}}
  additionalProperties: false
output:
  type: object
  properties:
    from: {type: string}
    to: {type: string}
    artifact: {type: string, description: The file's name among the call's artifacts.}
    bytes: {type: integer}
    path: {type: string, description: Where the file is in the workspace.}
    text: {type: string}
    truncated: {type: boolean}
  required: [from, to, bytes]
  additionalProperties: false
run:
  command: [python3, /inputs/pack/doc_convert.py]
