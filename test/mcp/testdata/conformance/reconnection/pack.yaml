name: test.reconnection
version: 1.0.0
description: Returns nothing.
risk: read
input: {type: object}
output: {type: object}
run:
  command:
    - echo
    - '{}'
