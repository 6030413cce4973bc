name: script
version: 1.0.0
description: Runs Python that sets `result`, which is the output.
family: tests
risk: read
trust: code
timeout: 10m
hints: {read_only: true}
input:
  type: object
  properties:
    code: {type: string}
  required: [code]
output:
  type: object
  properties:
    number: {type: integer}
    text: {type: string}
    digits: {type: string, pattern: "^[0-9]*$"}
    list: {type: array}
  additionalProperties: false
run:
  command: [python3, /inputs/pack/script.py]
