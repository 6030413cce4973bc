-- +goose Up

-- A secret's value is in a store, under a version that is never used twice.
-- One row names both that version and where it may go.
CREATE TABLE secrets (
    tenant            text COLLATE "C" NOT NULL REFERENCES tenants,
    name              text COLLATE "C" NOT NULL,
    version           text COLLATE "C" NOT NULL,
    -- The store that has the value: `embedded` or `vault`.
    store             text NOT NULL,
    kind              text NOT NULL,
    hosts             text[] NOT NULL,
    scope             text NOT NULL,
    risk              text NOT NULL,
    header            text NOT NULL,
    header_value      text NOT NULL,
    swap_in           text[] NOT NULL,
    oauth_token_url   text NOT NULL,
    oauth_client_id   text NOT NULL,
    oauth_scopes      text[] NOT NULL,
    vault_path        text NOT NULL,
    vault_field       text NOT NULL,
    aws_region        text NOT NULL,
    aws_service       text NOT NULL,
    aws_access_key_id text NOT NULL,
    created_at        timestamptz NOT NULL DEFAULT now(),
    updated_at        timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (tenant, name)
);

-- Versions that a store may hold and no secret names.
CREATE TABLE secret_discards (
    version  text COLLATE "C" PRIMARY KEY,
    tenant   text COLLATE "C" NOT NULL,
    name     text COLLATE "C" NOT NULL,
    store    text NOT NULL,
    -- In the future while a put may still adopt the version.
    erase_at timestamptz NOT NULL DEFAULT now()
);

-- The embedded store.
CREATE TABLE secret_values (
    tenant  text COLLATE "C" NOT NULL,
    name    text COLLATE "C" NOT NULL,
    version text COLLATE "C" NOT NULL,
    sealed  bytea NOT NULL,
    PRIMARY KEY (tenant, name, version)
);

-- Credentials that Vault made for one sandbox. The store has each under the row's id.
CREATE TABLE secret_leases (
    id             text COLLATE "C" PRIMARY KEY,
    tenant         text COLLATE "C" NOT NULL,
    sandbox_id     text COLLATE "C" NOT NULL,
    name           text COLLATE "C" NOT NULL,
    secret_version text COLLATE "C" NOT NULL,
    vault_lease_id text NOT NULL,
    -- Names the login that took the lease. Vault ends a lease with its login.
    login          text NOT NULL,
    -- `new` until the store has the credential, then `current`, then `replaced`.
    state          text NOT NULL DEFAULT 'new',
    created_at     timestamptz NOT NULL DEFAULT now(),
    renew_at       timestamptz,
    expires_at     timestamptz NOT NULL
);
CREATE UNIQUE INDEX secret_leases_current ON secret_leases (sandbox_id, secret_version) WHERE state = 'current';

-- +goose Down
DROP TABLE secret_leases, secret_values, secret_discards, secrets;
