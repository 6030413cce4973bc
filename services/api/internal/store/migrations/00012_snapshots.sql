-- +goose Up

-- A sandbox that is paused into a snapshot has an empty host_id, and does not count in tenants.live_sandboxes.
ALTER TABLE sandboxes
    --   '' (running) -> pausing -> paused | ''
    --   paused       -> '' (if frozen on its host) | resuming
    --   resuming     -> '' | paused
    ADD phase             text NOT NULL DEFAULT '',
    -- Grows with each pause or resume that begins or is undone, so that a host can tell a late call.
    ADD turn              bigint NOT NULL DEFAULT 0,
    -- While pausing or resuming: the replica at work keeps this in the future.
    ADD turn_until        timestamptz,
    ADD paused_at         timestamptz,
    -- Takes the place of expires_at from a pause until the resume.
    ADD paused_until      timestamptz,
    -- It paused because it was idle.
    ADD idle              boolean NOT NULL DEFAULT false,
    ADD idle_pause_ms     bigint NOT NULL DEFAULT 0,
    -- The snapshot that it was made from, and the one that it is paused into.
    ADD snapshot_id       text NOT NULL DEFAULT '',
    ADD pause_snapshot_id text COLLATE "C" NOT NULL DEFAULT '',
    ADD last_host_id      text NOT NULL DEFAULT '',
    -- When a resume last gave it to a host.
    ADD moved_at          timestamptz;

-- When a pause took the run from its host, leaving host_id empty, or a resume gave it another.
ALTER TABLE runs ADD moved_at timestamptz;

CREATE TABLE snapshots (
    tenant          text COLLATE "C" NOT NULL,
    id              text COLLATE "C" NOT NULL,
    -- `kept` is asked for. Those of a `pause` or a `fork` are never shown.
    purpose         text NOT NULL,
    -- A row is written before its key and its bytes, and deleted after them.
    --   writing -> ready | dropped
    --   ready   -> dropped
    state           text NOT NULL DEFAULT 'writing',
    name            text NOT NULL,
    sandbox_id      text COLLATE "C" NOT NULL,
    task_id         text COLLATE "C" NOT NULL,
    owner_key_id    text NOT NULL,
    -- The secret store that has its key, with the id as the version.
    key_store       text NOT NULL,
    trust           text NOT NULL,
    isolation       text NOT NULL,
    template        text NOT NULL,
    milli_cpus      integer NOT NULL,
    memory_mib      integer NOT NULL,
    disk_mib        integer NOT NULL,
    max_processes   integer NOT NULL,
    env_names       text[] NOT NULL,
    -- These are set once it is ready.
    template_digest text NOT NULL DEFAULT '',
    format          text NOT NULL DEFAULT '',
    preserves       text[] NOT NULL DEFAULT '{}',
    labels          text[] NOT NULL DEFAULT '{}',
    size            bigint NOT NULL DEFAULT 0,
    created_at      timestamptz NOT NULL DEFAULT now(),
    -- While it is written, its writer keeps this in the future.
    expires_at      timestamptz NOT NULL,
    PRIMARY KEY (tenant, id)
);

-- +goose Down
DROP TABLE snapshots;
ALTER TABLE runs DROP moved_at;
ALTER TABLE sandboxes DROP phase, DROP turn, DROP turn_until, DROP paused_at, DROP paused_until, DROP idle, DROP idle_pause_ms,
    DROP snapshot_id, DROP pause_snapshot_id, DROP last_host_id, DROP moved_at;
