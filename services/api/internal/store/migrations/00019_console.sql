-- +goose Up

-- A browser's sign-in. It begins as a link, and has a hash once that is used.
CREATE TABLE sessions (
    id              text COLLATE "C" PRIMARY KEY,
    -- The keys that it acts as: one for each tenant.
    key_ids         text[] NOT NULL,
    -- `link` or `oidc`.
    method          text NOT NULL,
    -- SHA-256 of the link's token, until it is used.
    link_hash       bytea UNIQUE,
    link_expires_at timestamptz NOT NULL,
    -- SHA-256 of the cookie and the proof together.
    hash            bytea UNIQUE,
    -- To the minute.
    used_at         timestamptz NOT NULL DEFAULT now(),
    expires_at      timestamptz NOT NULL
);

-- What the tool layer is given in place of a key, for a call from a browser.
CREATE TABLE session_passes (
    hash       bytea PRIMARY KEY,
    session_id text COLLATE "C" NOT NULL,
    key_id     text COLLATE "C" NOT NULL,
    expires_at timestamptz NOT NULL
);

CREATE TABLE member_groups (
    tenant     text COLLATE "C" NOT NULL REFERENCES tenants,
    name       text COLLATE "C" NOT NULL,
    role       text NOT NULL,
    cleared    text[] NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (tenant, name)
);
CREATE INDEX member_groups_by_name ON member_groups (name);

CREATE TABLE members (
    tenant       text COLLATE "C" NOT NULL REFERENCES tenants,
    id           text COLLATE "C" NOT NULL,
    issuer       text NOT NULL,
    subject      text NOT NULL,
    -- Equal in all rows of one issuer and subject, and never changed.
    owner        text NOT NULL,
    name         text NOT NULL,
    groups       text[] NOT NULL,
    role         text NOT NULL,
    -- Their latest key. Its hash is of no secret.
    key_id       text COLLATE "C" NOT NULL REFERENCES keys,
    signed_in_at timestamptz NOT NULL DEFAULT now(),
    blocked_at   timestamptz,
    PRIMARY KEY (tenant, id),
    UNIQUE (issuer, subject, tenant)
);

ALTER TABLE keys ADD member_id text NOT NULL DEFAULT '';

-- +goose Down
ALTER TABLE keys DROP member_id;
DROP TABLE members, member_groups, session_passes, sessions;
