-- +goose Up

ALTER TABLE tenants
    -- Empty allows no egress.
    ADD ceiling         text NOT NULL DEFAULT '',
    ADD rego            text NOT NULL DEFAULT '',
    ADD redact_patterns text NOT NULL DEFAULT '';

-- A new database gets this tenant, and its ceiling, when the API first starts.
UPDATE tenants SET ceiling = 'egress:
  presets: ["*"]
  allow:
    - {host: "*", scopes: ["*"], accepts: ["*"]}
' WHERE name = 'default';

-- NULL leaves the key bounded by its tenant's ceiling alone. It never changes.
ALTER TABLE keys ADD ceiling text;

-- Sorted. Labels are only ever added.
ALTER TABLE tasks ADD labels text[] NOT NULL DEFAULT '{}';

-- The variables that a shared sandbox was made with, which a preset's must not replace.
ALTER TABLE sandboxes ADD env_names text[] NOT NULL DEFAULT '{}';

-- An encoded glovebox.egress.v1.ListAttemptsResponse, or NULL if the run tried nothing.
ALTER TABLE runs ADD attempts bytea;

CREATE TABLE policies (
    tenant     text COLLATE "C" NOT NULL REFERENCES tenants,
    name       text COLLATE "C" NOT NULL,
    policy     text NOT NULL,
    updated_at timestamptz NOT NULL DEFAULT now(),
    PRIMARY KEY (tenant, name)
);

CREATE TABLE inputs (
    tenant     text COLLATE "C" NOT NULL REFERENCES tenants,
    id         text COLLATE "C" NOT NULL,
    name       text NOT NULL,
    label      text NOT NULL,
    redacted   boolean NOT NULL,
    size       integer NOT NULL,
    created_at timestamptz NOT NULL DEFAULT now(),
    content    bytea NOT NULL,
    PRIMARY KEY (tenant, id)
);

-- +goose Down
DROP TABLE inputs, policies;
ALTER TABLE runs DROP attempts;
ALTER TABLE sandboxes DROP env_names;
ALTER TABLE tasks DROP labels;
ALTER TABLE keys DROP ceiling;
ALTER TABLE tenants DROP ceiling, DROP rego, DROP redact_patterns;
