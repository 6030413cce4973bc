-- +goose Up

CREATE TABLE previews (
    id         text COLLATE "C" PRIMARY KEY,
    tenant     text COLLATE "C" NOT NULL,
    sandbox_id text COLLATE "C" NOT NULL,
    port       integer NOT NULL,
    -- The first label of its host's name.
    label      text NOT NULL,
    -- The key that it acts as.
    key_id     text NOT NULL,
    created_at timestamptz NOT NULL,
    expires_at timestamptz NOT NULL
);
CREATE INDEX previews_by_sandbox ON previews (tenant, sandbox_id, id);
CREATE INDEX previews_by_expiry ON previews (expires_at);

-- A preview has one token for each time that its create was answered.
CREATE TABLE preview_tokens (
    hash       bytea PRIMARY KEY,
    preview_id text COLLATE "C" NOT NULL REFERENCES previews ON DELETE CASCADE
);
CREATE INDEX preview_tokens_by_preview ON preview_tokens (preview_id);

-- +goose Down
DROP TABLE preview_tokens, previews;
