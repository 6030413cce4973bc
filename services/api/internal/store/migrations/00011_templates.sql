-- +goose Up

-- One row for each object in the templates' bucket. It is written before the object and deleted after it.
CREATE TABLE layers (
    id       text COLLATE "C" PRIMARY KEY,
    tenant   text COLLATE "C" NOT NULL,
    -- Empty while it is uploaded, and once it is to be erased.
    digest   text COLLATE "C" NOT NULL DEFAULT '',
    stored   bigint NOT NULL DEFAULT 0,
    unpacked bigint NOT NULL DEFAULT 0,
    entries  bigint NOT NULL DEFAULT 0,
    used_at  timestamptz NOT NULL DEFAULT now()
);
CREATE UNIQUE INDEX layers_by_digest ON layers (tenant, digest) WHERE digest <> '';

CREATE TABLE templates (
    -- Of the manifest, which names the tenant.
    digest   text COLLATE "C" PRIMARY KEY,
    tenant   text COLLATE "C" NOT NULL,
    manifest bytea NOT NULL,
    layers   text[] NOT NULL,
    used_at  timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX templates_by_tenant ON templates (tenant);

CREATE TABLE template_names (
    tenant     text COLLATE "C" NOT NULL,
    name       text COLLATE "C" NOT NULL,
    digest     text COLLATE "C" NOT NULL REFERENCES templates,
    created_at timestamptz NOT NULL,
    PRIMARY KEY (tenant, name)
);
CREATE INDEX template_names_by_digest ON template_names (digest);

-- The cache of builds: a hash of all that went into a step, and the layer that came out.
CREATE TABLE template_steps (
    tenant   text COLLATE "C" NOT NULL,
    key      text COLLATE "C" NOT NULL,
    layer_id text COLLATE "C" NOT NULL REFERENCES layers ON DELETE CASCADE,
    PRIMARY KEY (tenant, key)
);
CREATE INDEX template_steps_by_layer ON template_steps (layer_id);

-- +goose Down
DROP TABLE template_steps, template_names, templates, layers;
