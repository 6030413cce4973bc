name: shell.run
version: 1.0.0
title: Run a shell command
description: >-
  Runs a bash command on Debian, with git, jq, Python and Node.js, and returns what it printed. The working
  folder and variables do not outlive a call. There is no network, so nothing can be downloaded or installed.
  Without a workspace each call starts afresh; with one it starts in /workspace, whose files stay. Files left in
  /outputs become artifacts, and PNG, JPEG, GIF and WebP images among them are shown to you.
risk: read
hints: {destructive: true}
handler: shell.run
input:
  type: object
  properties:
    command: {type: string, minLength: 1, maxLength: 2000000, description: The command or script.}
    workspace: {type: string, minLength: 1, maxLength: 64, description: "A handle from workspace_open, to share files between calls."}
    timeout: {type: number, minimum: 0.1, maximum: 600, default: 60, description: Seconds until it is killed.}
  required: [command]
  additionalProperties: false
output:
  type: object
  properties:
    stdout: {type: string}
    stderr: {type: string}
    exit_code: {type: integer}
    ending: {type: string, enum: [exited, signaled, timeout, out_of_memory, blocked_syscall, killed, lost]}
    truncated: {type: boolean, description: The middle of a stream is left out. An artifact has it.}
    message: {type: string, description: "What happened, when the exit code does not say."}
    denials:
      type: array
      description: The connections that it tried. None is ever allowed.
      items:
        type: object
        properties:
          host: {type: string}
          port: {type: integer}
          method: {type: string}
          path: {type: string}
          reason: {type: string}
  required: [stdout, stderr, exit_code, ending]
  additionalProperties: false
