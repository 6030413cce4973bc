version: v2
modules:
  - path: proto/public
  - path: proto/internal
  - path: proto/tools
  # Imports, printed from the pinned Go modules by `make generate`. Not committed.
  - path: proto/deps
    lint:
      ignore: [proto/deps]
    breaking:
      ignore: [proto/deps]
lint:
  use: [STANDARD]
  except:
    # Calls return the resource itself, so that REST and RPC replies have one shape.
    - RPC_REQUEST_RESPONSE_UNIQUE
    - RPC_RESPONSE_STANDARD_NAME
breaking:
  use: [FILE]
