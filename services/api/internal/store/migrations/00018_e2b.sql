-- +goose Up

-- What the E2B adapter keeps of a sandbox, which may still wait at the gate. It holds no token.
CREATE TABLE e2b_sandboxes (
    tenant     text COLLATE "C" NOT NULL,
    id         text COLLATE "C" PRIMARY KEY,
    -- The options of E2B's that the sandbox itself does not hold.
    options    jsonb NOT NULL DEFAULT '{}',
    -- The keys that were given its tokens. A signed URL names neither a sandbox nor a key.
    key_ids    text[] NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now()
);

-- +goose Down
DROP TABLE e2b_sandboxes;
