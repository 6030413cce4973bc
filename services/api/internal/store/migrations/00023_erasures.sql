-- +goose Up

-- How far the erasure of a deleted tenant has come. Without a row, it has yet to get anywhere.
CREATE TABLE erasures (
    tenant      text COLLATE "C" PRIMARY KEY REFERENCES tenants,
    -- When the tool layer said that it has nothing left.
    tools_at    timestamptz,
    -- When `tenant.erased` was announced.
    finished_at timestamptz
);

-- +goose Down
DROP TABLE erasures;
