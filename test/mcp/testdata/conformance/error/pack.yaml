name: test.error_handling
version: 1.0.0
description: Always fails.
risk: read
input: {type: object}
output: {type: object}
run:
  command:
    - sh
    - -c
    - |
      echo '{"error": {"code": "failed", "message": "as it always does"}}'
      exit 1
