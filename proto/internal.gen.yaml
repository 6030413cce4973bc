version: v2
clean: true
inputs:
  - directory: proto/internal
plugins:
  - local: protoc-gen-go
    out: internal/gen
    opt: module=github.com/glovebox-dev/glovebox/internal/gen
  - local: protoc-gen-connect-go
    out: internal/gen
    opt: [module=github.com/glovebox-dev/glovebox/internal/gen, simple]
