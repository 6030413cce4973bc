version: "2"
linters:
  default: standard
  enable: [bodyclose, depguard, errorlint, misspell, nolintlint, unconvert, usestdlibvars, wastedassign]
  settings:
    depguard:
      # Services meet only through proto/ and NATS subjects.
      rules:
        api:
          files: ["**/services/api/**"]
          list-mode: lax
          allow: [github.com/glovebox-dev/glovebox/services/api]
          deny: &services
            - pkg: github.com/glovebox-dev/glovebox/services
              desc: services meet only through proto/ and NATS subjects
            - pkg: github.com/glovebox-dev/glovebox/guest
              desc: only the guest program links the guest
        scheduler:
          files: ["**/services/scheduler/**"]
          list-mode: lax
          allow: [github.com/glovebox-dev/glovebox/services/scheduler]
          deny: *services
        hostagent:
          files: ["**/services/hostagent/**"]
          list-mode: lax
          allow: [github.com/glovebox-dev/glovebox/services/hostagent]
          deny: *services
        egress:
          # Its tests speak to it through the host agent's own client.
          files: ["**/services/egress/**", "!$test"]
          list-mode: lax
          allow: [github.com/glovebox-dev/glovebox/services/egress]
          deny: *services
        gate:
          files: ["**/services/gate/**"]
          list-mode: lax
          allow: [github.com/glovebox-dev/glovebox/services/gate]
          deny: *services
        ledger:
          files: ["**/services/ledger/**"]
          list-mode: lax
          allow: [github.com/glovebox-dev/glovebox/services/ledger]
          deny: *services
        tools:
          # Of this project, the tool layer imports only what is listed. Its tests also start PostgreSQL and instances.
          files: ["**/services/tools/**", "!$test"]
          list-mode: lax
          allow:
            - github.com/glovebox-dev/glovebox/internal/database
            - github.com/glovebox-dev/glovebox/internal/document
            - github.com/glovebox-dev/glovebox/internal/fault
            - github.com/glovebox-dev/glovebox/internal/hostname
            - github.com/glovebox-dev/glovebox/internal/ids
            - github.com/glovebox-dev/glovebox/internal/keyfile
            - github.com/glovebox-dev/glovebox/internal/netguard
            - github.com/glovebox-dev/glovebox/internal/pace
            - github.com/glovebox-dev/glovebox/internal/pack
            - github.com/glovebox-dev/glovebox/internal/page
            - github.com/glovebox-dev/glovebox/internal/printable
            - github.com/glovebox-dev/glovebox/internal/publicport
            - github.com/glovebox-dev/glovebox/internal/replicas
            - github.com/glovebox-dev/glovebox/internal/scrub
            - github.com/glovebox-dev/glovebox/internal/secretstore
            - github.com/glovebox-dev/glovebox/internal/telemetry
            - github.com/glovebox-dev/glovebox/sdk/go
            - github.com/glovebox-dev/glovebox/services/tools
          deny:
            - pkg: github.com/glovebox-dev/glovebox
              desc: the tool layer reaches the sandbox layer only through the Go SDK
        sandbox-layer:
          files: ["**/services/**", "**/guest/**", "!**/services/tools/**"]
          list-mode: lax
          deny:
            - pkg: github.com/glovebox-dev/glovebox/internal/pack
              desc: the sandbox layer knows nothing of packs
            - pkg: github.com/glovebox-dev/glovebox/sdk/go/gen/toolsv1
              desc: the sandbox layer never calls the tool layer
            - pkg: github.com/glovebox-dev/glovebox/services/tools
              desc: the sandbox layer never calls the tool layer
        shared:
          files: ["${base-path}/internal/**", "**/sdk/go/**"]
          list-mode: lax
          deny: *services
        no-database:
          files: ["**/services/hostagent/**", "**/services/scheduler/**", "**/services/egress/**"]
          list-mode: lax
          deny:
            - pkg: github.com/hashicorp/vault
              desc: only the API and the tool layer hold a Vault login
            - pkg: github.com/glovebox-dev/glovebox/internal/secretstore
              desc: only the API and the tool layer open a secret store
            - pkg: github.com/jackc/pgx
              desc: hosts and the scheduler hold no database login
  exclusions:
    presets: [std-error-handling]
formatters:
  enable: [gofmt, goimports]
  settings:
    goimports:
      local-prefixes: [github.com/glovebox-dev/glovebox]
