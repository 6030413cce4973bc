name: test.simple_text
version: 1.0.0
description: Returns a greeting.
risk: read
input: {type: object}
output: {type: object}
run:
  command:
    - echo
    - '{"text": "Hello."}'
