version: v2
clean: true
inputs:
  - directory: proto/public
plugins:
  - local: protoc-gen-py
    out: sdk/python/src/glovebox/_gen
    strategy: all
    include_imports: true
  - local: protoc-gen-connectrpc
    out: sdk/python/src/glovebox/_gen
    strategy: all
