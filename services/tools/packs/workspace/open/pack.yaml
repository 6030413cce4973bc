name: workspace.open
version: 1.0.0
title: Open a workspace
description: >-
  Opens a sandbox whose folder /workspace lasts from call to call, and returns its handle. Give that as
  `workspace` to the code, fs and git tools. It has no network. It ends, with its files, when it is closed or
  has not been used for idle_seconds.
risk: read
timeout: 2m
handler: workspace.open
input:
  type: object
  properties:
    template: {type: string, enum: [base, data], default: base, description: "`base` has Python, Node.js and git. `data` adds NumPy, pandas, Matplotlib and openpyxl."}
    idle_seconds: {type: integer, minimum: 1, maximum: 14400, default: 1800, description: How long it lives after each use.}
    memory_mib: {type: integer, minimum: 128, maximum: 4096, description: "Its memory, half of which files may use. Default 512."}
  additionalProperties: false
output:
  type: object
  properties:
    workspace: {type: string, description: The handle.}
    template: {type: string}
    isolation: {type: string}
    idle_seconds: {type: integer}
    expires_at: {type: string, format: date-time, description: When it ends unless it is used.}
  required: [workspace, template, isolation, idle_seconds, expires_at]
  additionalProperties: false
