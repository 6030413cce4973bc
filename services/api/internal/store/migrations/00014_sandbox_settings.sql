-- +goose Up

ALTER TABLE sandboxes
    -- As NAME=value, sorted.
    ADD metadata    text[] NOT NULL DEFAULT '{}',
    ADD cwd         text NOT NULL DEFAULT '',
    -- If set, it pauses when its time is over, and lives this long again once it is resumed.
    ADD renewal_ms  bigint NOT NULL DEFAULT 0,
    -- When a call last moved expires_at. What a host said before then is out of date.
    ADD extended_at timestamptz;

ALTER TABLE snapshots
    ADD metadata text[] NOT NULL DEFAULT '{}',
    ADD cwd      text NOT NULL DEFAULT '';

-- What a waiting sandbox shows of its request, as a glovebox.v1.Sandbox.
ALTER TABLE executions ADD settings bytea;

-- +goose Down
ALTER TABLE executions DROP settings;
ALTER TABLE snapshots DROP metadata, DROP cwd;
ALTER TABLE sandboxes DROP metadata, DROP cwd, DROP renewal_ms, DROP extended_at;
