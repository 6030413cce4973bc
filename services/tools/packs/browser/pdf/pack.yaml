name: browser.pdf
version: 1.0.0
title: Print a page
description: >-
  Opens a URL in a fresh browser and prints it to a PDF, which becomes an artifact or a file in a workspace.
  Requests to other hosts are refused and listed in `denials`; so is a redirect to one, so give the final URL.
risk: read
hints: {idempotent: true}
target: {methods: [GET, HEAD, OPTIONS]}
input:
  type: object
  properties:
    url: {type: string, maxLength: 8192, description: "An http or https URL. Only its host and port can be reached, and hosts that an admin allowed."}
    paper: {type: string, enum: [a4, a3, letter, legal], default: a4, description: The PDF's paper size.}
    landscape: {type: boolean, default: false, description: Whether the PDF's pages lie on their side.}
    background: {type: boolean, default: true, description: Whether to print background colors and pictures.}
    wait_for: {type: string, minLength: 1, maxLength: 1024, description: A CSS selector to wait for after the page has loaded.}
    wait_ms: {type: integer, minimum: 0, maximum: 30000, default: 0, description: How long to wait after that.}
    timeout_seconds: {type: integer, minimum: 1, maximum: 120, default: 20, description: How long to wait for the page to load and for each element.}
    workspace: {type: string, description: "The handle of the workspace that a path is in, from workspace_open."}
    output_path: {type: string, minLength: 1, maxLength: 1024, x-workspace-output: true, description: "Save the PDF at this path in the workspace, rather than as an artifact."}
  required: [url]
  additionalProperties: false
output:
  type: object
  properties:
    url: {type: string, description: Where the browser ended up.}
    title: {type: string}
    status: {type: integer, description: The page's HTTP status.}
    notes: {type: array, items: {type: string}, description: "Dialogs, downloads, new tabs, and a load that was cut short."}
    denials:
      type: array
      description: The page's requests that egress refused.
      items:
        type: object
        properties: {host: {type: string}, port: {type: integer}, method: {type: string}, path: {type: string}, reason: {type: string}}
    artifact: {type: string, description: The file's name among the call's artifacts.}
    bytes: {type: integer}
    path: {type: string, description: Where the file is in the workspace.}
  required: [url, title, status, notes, denials, bytes]
  additionalProperties: false
run:
  command: [python3, /inputs/pack/browser_pdf.py]
