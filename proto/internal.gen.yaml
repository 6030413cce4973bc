version: v2
clean: true
inputs:
  - directory: proto/internal
plugins:
  - local: protoc-gen-go
    out: internal/gen
    opt: module=github.com/glovebox-dev/glovebox/internal/gen
  # The guest starts sooner without the tables that reflection builds for each message.
  - local: protoc-gen-go-vtproto
    out: internal/gen
    opt: [module=github.com/glovebox-dev/glovebox/internal/gen, features=marshal+unmarshal+size]
    types: [glovebox.guest.v1]
  - local: protoc-gen-connect-go
    out: internal/gen
    opt: [module=github.com/glovebox-dev/glovebox/internal/gen, simple]
