version: "2"
sql:
  - engine: postgresql
    schema: services/api/internal/store/migrations
    queries: services/api/internal/store/queries
    gen:
      go:
        package: db
        out: services/api/internal/store/db
        sql_package: pgx/v5
        omit_unused_structs: true
        omit_sqlc_version: true
        query_parameter_limit: 3
        initialisms: [id, ttl]
        overrides:
          - db_type: timestamptz
            go_type: time.Time
          - db_type: timestamptz
            nullable: true
            go_type: {import: time, type: Time, pointer: true}
          - column: keys.ceiling
            go_type: {type: string, pointer: true}
  - engine: postgresql
    schema: services/gate/internal/store/migrations
    queries: services/gate/internal/store/queries
    gen:
      go:
        package: db
        out: services/gate/internal/store/db
        sql_package: pgx/v5
        omit_unused_structs: true
        omit_sqlc_version: true
        query_parameter_limit: 3
        initialisms: [id, ttl]
        overrides:
          - db_type: timestamptz
            go_type: time.Time
          - db_type: timestamptz
            nullable: true
            go_type: {import: time, type: Time, pointer: true}
  - engine: postgresql
    schema: services/ledger/internal/store/migrations
    queries: services/ledger/internal/store/queries
    gen:
      go:
        package: db
        out: services/ledger/internal/store/db
        sql_package: pgx/v5
        omit_unused_structs: true
        omit_sqlc_version: true
        query_parameter_limit: 3
        initialisms: [id, ttl]
        overrides:
          - db_type: timestamptz
            go_type: time.Time
          - db_type: timestamptz
            nullable: true
            go_type: {import: time, type: Time, pointer: true}
  - engine: postgresql
    schema: services/tools/internal/store/migrations
    queries: services/tools/internal/store/queries
    gen:
      go:
        package: db
        out: services/tools/internal/store/db
        sql_package: pgx/v5
        omit_unused_structs: true
        omit_sqlc_version: true
        query_parameter_limit: 3
        initialisms: [id, ttl]
        overrides:
          - db_type: timestamptz
            go_type: time.Time
          - db_type: timestamptz
            nullable: true
            go_type: {import: time, type: Time, pointer: true}
