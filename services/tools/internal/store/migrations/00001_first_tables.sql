-- +goose Up

-- A tenant is known here only by its name, which the API never gives to a second one.

-- A pack that a tenant added, or a built-in one that its admin has approved or revoked.
CREATE TABLE packs (
    tenant          text COLLATE "C" NOT NULL,
    name            text COLLATE "C" NOT NULL,
    tool_name       text COLLATE "C" NOT NULL,
    -- These two are empty for a built-in pack, whose newest version is the program's.
    newest_digest   text NOT NULL DEFAULT '',
    newest_files    bytea NOT NULL DEFAULT '',
    -- The rest is empty without an approval.
    approved_digest text NOT NULL DEFAULT '',
    approved_files  bytea NOT NULL DEFAULT '',
    -- A glovebox.tools.v1.PackApproval.
    approval        bytea NOT NULL DEFAULT '',
    PRIMARY KEY (tenant, name),
    UNIQUE (tenant, tool_name)
);

-- A credential's value is in a store, under a version that is never used twice.
-- One row names both that version and where it may go.
CREATE TABLE credentials (
    tenant     text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL,
    version    text COLLATE "C" NOT NULL,
    -- The store that has the value: `embedded` or `vault`.
    store      text NOT NULL,
    hosts      text[] NOT NULL,
    scope      text NOT NULL,
    risk       text NOT NULL,
    header     text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    updated_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (tenant, name)
);

-- Versions that a store may hold and no credential names.
CREATE TABLE credential_discards (
    version  text COLLATE "C" PRIMARY KEY,
    tenant   text COLLATE "C" NOT NULL,
    name     text COLLATE "C" NOT NULL,
    store    text NOT NULL,
    -- In the future while a put may still adopt the version.
    erase_at timestamptz NOT NULL DEFAULT now()
);

-- The embedded store.
CREATE TABLE credential_values (
    tenant  text COLLATE "C" NOT NULL,
    name    text COLLATE "C" NOT NULL,
    version text COLLATE "C" NOT NULL,
    sealed  bytea NOT NULL,
    PRIMARY KEY (tenant, name, version)
);

-- A handle for a sandbox that one key's calls share.
CREATE TABLE workspaces (
    tenant     text COLLATE "C" NOT NULL,
    id         text COLLATE "C" NOT NULL,
    key_id     text COLLATE "C" NOT NULL,
    sandbox_id text COLLATE "C" NOT NULL,
    task_id    text COLLATE "C" NOT NULL,
    template   text NOT NULL,
    isolation  text NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    -- As last seen at the API, which has the last word. Each use moves it.
    expires_at timestamptz NOT NULL,
    idle_seconds integer NOT NULL,
    -- Empty until it is known to have ended: then `closed`, or its sandbox's ending.
    ending     text NOT NULL DEFAULT '',
    PRIMARY KEY (tenant, id)
);
CREATE INDEX workspaces_open ON workspaces (tenant, key_id) WHERE ending = '';
CREATE INDEX workspaces_expiry ON workspaces (expires_at);

-- +goose Down
DROP TABLE workspaces, credential_values, credential_discards, credentials, packs;
