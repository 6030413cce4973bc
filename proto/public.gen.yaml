version: v2
clean: true
inputs:
  - directory: proto/public
plugins:
  - local: protoc-gen-go
    out: sdk/go/gen
    opt: module=github.com/glovebox-dev/glovebox/sdk/go/gen
  - local: protoc-gen-connect-go
    out: sdk/go/gen
    opt: [module=github.com/glovebox-dev/glovebox/sdk/go/gen, simple]
  - local: protoc-gen-openapi
    out: services/api/openapi
    strategy: all
    opt: [title=Glovebox, version=v1, default_response=false]
