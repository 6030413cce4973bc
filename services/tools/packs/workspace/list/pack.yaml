name: workspace.list
version: 1.0.0
title: List workspaces
description: >-
  Lists this key's open workspaces, oldest first.
risk: read
hints: {read_only: true, idempotent: true}
handler: workspace.list
input:
  type: object
  properties: {}
  additionalProperties: false
output:
  type: object
  properties:
    workspaces:
      type: array
      items:
        type: object
        properties:
          workspace: {type: string, description: The handle.}
          template: {type: string}
          isolation: {type: string}
          idle_seconds: {type: integer}
          expires_at: {type: string, format: date-time, description: When it ends unless it is used.}
        required: [workspace, template, isolation, idle_seconds, expires_at]
  required: [workspaces]
  additionalProperties: false
