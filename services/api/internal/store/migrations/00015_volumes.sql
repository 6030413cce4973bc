-- +goose Up

CREATE TABLE volumes (
    tenant        text COLLATE "C" NOT NULL,
    name          text COLLATE "C" NOT NULL,
    -- Tells it from an earlier volume of that name.
    id            text COLLATE "C" NOT NULL UNIQUE,
    owner_key_id  text NOT NULL,
    size_mib      integer NOT NULL,
    labels        text[] NOT NULL DEFAULT '{}',
    -- The askers of every task that has written to it.
    askers        text[] NOT NULL DEFAULT '{}',
    -- Empty until its first save.
    content_id    text COLLATE "C" NOT NULL DEFAULT '',
    used_bytes    bigint NOT NULL DEFAULT 0,
    saved_at      timestamptz,
    -- Its writer: from the sandbox's insert until its last save has been made or given up.
    sandbox_id    text COLLATE "C" NOT NULL DEFAULT '',
    -- The one save that is under way. The replica at work keeps draft_until in the future.
    draft_id      text COLLATE "C" NOT NULL DEFAULT '',
    draft_until   timestamptz,
    -- When its writer's last save first failed, and when it did so last.
    failing_since timestamptz,
    failed_at     timestamptz,
    message       text NOT NULL DEFAULT '',
    created_at    timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (tenant, name)
);
CREATE INDEX volumes_by_sandbox ON volumes (sandbox_id) WHERE sandbox_id <> '';

-- What each save stored. A row is written before its key and its bytes, and deleted after them.
CREATE TABLE volume_contents (
    id        text COLLATE "C" PRIMARY KEY,
    tenant    text COLLATE "C" NOT NULL,
    volume_id text COLLATE "C" NOT NULL,
    key_store text NOT NULL,
    size      bigint NOT NULL DEFAULT 0
);

-- A list of volumes.Mount, or NULL. Until the sandbox has started, the contents that it names are kept.
ALTER TABLE sandboxes ADD volumes jsonb;

-- +goose Down
ALTER TABLE sandboxes DROP volumes;
DROP TABLE volume_contents;
DROP TABLE volumes;
