-- +goose Up

-- A token stays until it expires, also once it is spent, so that its join can be repeated.
CREATE TABLE host_tokens (
    -- SHA-256 of the secret.
    hash       bytea PRIMARY KEY,
    -- If not empty, the only name that it gives.
    host_id    text NOT NULL,
    key_tenant text NOT NULL,
    key_id     text NOT NULL,
    expires_at timestamptz NOT NULL
);

-- Each spent token. A certificate names its join, so a name's next holder does not revive those of its last.
CREATE TABLE joins (
    id         text PRIMARY KEY,
    host_id    text NOT NULL,
    -- SHA-256 of the public key that it joined with.
    key_hash   text NOT NULL,
    -- That of the token's maker, whose log has the host's events.
    key_tenant text NOT NULL,
    -- When the last of its certificates expires.
    expires_at timestamptz NOT NULL,
    removed_at timestamptz
);
CREATE UNIQUE INDEX joins_in_force ON joins (host_id) WHERE removed_at IS NULL;
CREATE INDEX joins_removed ON joins (host_id) WHERE removed_at IS NOT NULL;

-- +goose Down
DROP TABLE joins, host_tokens;
