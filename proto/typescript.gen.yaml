version: v2
clean: true
inputs:
  - directory: proto/public
  - directory: proto/tools
plugins:
  - local: protoc-gen-es
    out: sdk/typescript/src/gen
    strategy: all
    include_imports: true
    opt: [target=ts, import_extension=js]
