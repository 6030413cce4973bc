-- +goose Up

-- Every run writes to tasks, sandboxes, runs and outbox, so those tables have
-- no foreign keys and only the indexes that a query needs. Ids sort by age in
-- the "C" collation, and a primary key that starts with the tenant both finds
-- an object and lists them.

CREATE TABLE tenants (
    name                text COLLATE "C" PRIMARY KEY,
    min_isolation       text NOT NULL,
    default_isolation   text NOT NULL,
    max_sandboxes       integer NOT NULL,
    max_milli_cpus      integer NOT NULL,
    max_memory_mib      integer NOT NULL,
    max_disk_mib        integer NOT NULL,
    max_processes       integer NOT NULL,
    max_ttl_ms          bigint NOT NULL,
    requests_per_second integer NOT NULL,
    -- The number of the tenant's sandboxes without ended_at. Only a statement
    -- that inserts or ends a sandbox changes it.
    live_sandboxes      integer NOT NULL DEFAULT 0 CHECK (live_sandboxes >= 0),
    created_at          timestamptz NOT NULL DEFAULT now(),
    deleted_at          timestamptz
) WITH (fillfactor = 20);

CREATE TABLE keys (
    id         text COLLATE "C" PRIMARY KEY,
    tenant     text COLLATE "C" NOT NULL REFERENCES tenants,
    -- SHA-256 of the secret.
    hash       bytea NOT NULL UNIQUE,
    role       text NOT NULL,
    name       text NOT NULL,
    operator   boolean NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    revoked_at timestamptz
);
CREATE INDEX keys_by_tenant ON keys (tenant, id);

CREATE TABLE tasks (
    tenant     text COLLATE "C" NOT NULL,
    id         text COLLATE "C" NOT NULL,
    key_id     text NOT NULL,
    name       text NOT NULL,
    policy     text NOT NULL,
    created_at timestamptz NOT NULL,
    stopped_at timestamptz,
    PRIMARY KEY (tenant, id)
);

CREATE TABLE sandboxes (
    tenant          text COLLATE "C" NOT NULL,
    id              text COLLATE "C" NOT NULL,
    task_id         text COLLATE "C" NOT NULL,
    -- The key that the task belongs to.
    owner_key_id    text NOT NULL,
    host_id         text NOT NULL,
    -- Where the host served at the time, for when no heartbeat says.
    host_address    text NOT NULL,
    trust           text NOT NULL,
    isolation       text NOT NULL,
    template        text NOT NULL,
    milli_cpus      integer NOT NULL,
    memory_mib      integer NOT NULL,
    disk_mib        integer NOT NULL,
    max_processes   integer NOT NULL,
    -- Made for one run, and ended by the statement that finishes it.
    single_run      boolean NOT NULL,
    started         boolean NOT NULL DEFAULT false,
    warm            boolean NOT NULL DEFAULT false,
    template_digest text NOT NULL DEFAULT '',
    ending          text NOT NULL DEFAULT '',
    created_at      timestamptz NOT NULL,
    expires_at      timestamptz NOT NULL,
    ended_at        timestamptz,
    PRIMARY KEY (tenant, id)
);
CREATE INDEX sandboxes_live ON sandboxes (tenant, id) WHERE ended_at IS NULL;
CREATE INDEX sandboxes_by_task ON sandboxes (task_id, id);

CREATE TABLE runs (
    tenant       text COLLATE "C" NOT NULL,
    id           text COLLATE "C" NOT NULL,
    sandbox_id   text COLLATE "C" NOT NULL,
    task_id      text COLLATE "C" NOT NULL,
    owner_key_id text NOT NULL,
    host_id      text NOT NULL,
    host_address text NOT NULL,
    isolation    text NOT NULL,
    command      text[] NOT NULL,
    owns_sandbox boolean NOT NULL,
    -- The host has confirmed the start.
    started      boolean NOT NULL DEFAULT false,
    warm         boolean NOT NULL DEFAULT false,
    ending       text NOT NULL DEFAULT '',
    exit_code    integer NOT NULL DEFAULT 0,
    limits_hit   text[] NOT NULL DEFAULT '{}',
    message      text NOT NULL DEFAULT '',
    -- How much the command wrote, kept or not.
    stdout_size  bigint NOT NULL DEFAULT 0,
    stderr_size  bigint NOT NULL DEFAULT 0,
    -- A row was written to outputs. It is gone if it has been purged since.
    has_output   boolean NOT NULL DEFAULT false,
    created_at   timestamptz NOT NULL,
    finished_at  timestamptz,
    PRIMARY KEY (tenant, id)
);
CREATE INDEX runs_unfinished ON runs (tenant, id) WHERE finished_at IS NULL;
CREATE INDEX runs_by_task ON runs (task_id, id);

CREATE TABLE outputs (
    run_id        text COLLATE "C" PRIMARY KEY,
    stdout        bytea NOT NULL,
    stdout_offset bigint NOT NULL,
    stderr        bytea NOT NULL,
    stderr_offset bigint NOT NULL,
    created_at    timestamptz NOT NULL DEFAULT now()
);
-- Compressing megabytes would cost more time than writing them.
ALTER TABLE outputs ALTER stdout SET STORAGE EXTERNAL, ALTER stderr SET STORAGE EXTERNAL;
CREATE INDEX outputs_by_age ON outputs (created_at);

CREATE TABLE idempotency (
    -- SHA-256 of the caller's key id and its Idempotency-Key.
    token       bytea PRIMARY KEY,
    -- SHA-256 of the request.
    fingerprint bytea NOT NULL,
    object_id   text NOT NULL,
    created_at  timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX idempotency_by_age ON idempotency (created_at);

CREATE TABLE outbox (
    position bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    -- An encoded glovebox.v1.Event.
    event    bytea NOT NULL
) WITH (vacuum_truncate = false);

-- +goose Down
DROP TABLE outbox, idempotency, outputs, runs, sandboxes, tasks, keys, tenants;
