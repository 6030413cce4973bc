version: v2
inputs:
  - directory: proto/tools
plugins:
  - local: protoc-gen-go
    out: sdk/go/gen
    opt: module=github.com/glovebox-dev/glovebox/sdk/go/gen
  - local: protoc-gen-connect-go
    out: sdk/go/gen
    opt: [module=github.com/glovebox-dev/glovebox/sdk/go/gen, simple]
  - local: protoc-gen-openapi
    out: services/tools/openapi
    strategy: all
    opt: [title=Glovebox tools, version=v1, default_response=false]
