name: doc.extract
version: 1.0.0
title: Read a document
description: >-
  Returns the text and metadata of a PDF, DOCX, HTML, Markdown or text file, from a workspace or as base64; with a
  PDF's pages, and the other formats' tables. If the text is `truncated`, call again with a later `offset`.
risk: read
hints: {read_only: true, idempotent: true}
input:
  type: object
  properties:
    workspace: {type: string, description: "The handle of the workspace that a path is in, from workspace_open."}
    path: {type: string, minLength: 1, maxLength: 1024, x-workspace-file: true, description: The file's path in the workspace.}
    base64: {type: string, minLength: 1, contentEncoding: base64, description: "The file itself, in place of `path`."}
    format: {type: string, enum: [pdf, docx, html, markdown, text], description: "The file's format, where its content and name do not tell."}
    offset: {type: integer, minimum: 0, maximum: 100000000, default: 0, description: How many characters of the text to skip.}
    max_chars: {type: integer, minimum: 0, maximum: 200000, default: 20000, description: The most text to return.}
    first_page: {type: integer, minimum: 1, maximum: 1000000, description: "A PDF's first page to read, from 1."}
    last_page: {type: integer, minimum: 1, maximum: 1000000, description: Its last.}
    layout: {type: boolean, default: false, description: "Keep a PDF's columns aligned with spaces, which suits its tables."}
    ocr: {type: boolean, default: false, description: "Read a PDF's pages that have no text as scans, up to 20."}
  if: {not: {anyOf: [{required: [path]}, {required: [workspace]}]}}
  then: {required: [base64]}
  dependentSchemas:
    workspace: {if: {not: {required: [base64]}}, then: {required: [path]}}
    path: {properties: {base64: false}}
  additionalProperties: false
output:
  type: object
  properties:
    format: {type: string}
    text: {type: string, description: A form feed separates a PDF's pages.}
    total_chars: {type: integer}
    truncated: {type: boolean}
    metadata: {type: object, additionalProperties: {type: string}}
    page_count: {type: integer}
    pages:
      type: array
      description: The pages that `text` touches, each with its place in the whole text.
      items:
        type: object
        properties: {number: {type: integer}, offset: {type: integer}, chars: {type: integer}}
    table_count: {type: integer}
    tables:
      type: array
      description: The first tables, as many as fit `max_chars`, each as rows of cells.
      items: {type: array, items: {type: array, items: {type: string}}}
  required: [format, text, total_chars, truncated, metadata]
  additionalProperties: false
run:
  command: [python3, /inputs/pack/doc_extract.py]
