name: test.tool_with_progress
version: 1.0.0
description: Reports three steps.
risk: read
input: {type: object}
output: {type: object}
run:
  command:
    - sh
    - -c
    - |
      for step in 0 50 100; do
        echo "::progress {\"done\": $step, \"total\": 100}" >&2
        sleep 0.05
      done
      echo {}
