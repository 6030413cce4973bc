name: NAME
version: 1.0.0
family: FAMILY
# A model reads this to choose the tool.
description: Counts the words of a text.
# A call at risk write, billing, deploy or pii waits for an approval.
risk: read
trust: code
# It has no network unless a `policy` or a `target` gives it one.
input:
  type: object
  properties:
    text: {type: string, description: The text to count.}
  required: [text]
  additionalProperties: false
output:
  type: object
  properties:
    words: {type: integer}
  required: [words]
run:
  command: [python3, /inputs/pack/main.py]
