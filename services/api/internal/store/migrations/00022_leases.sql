-- +goose Up

-- Each host's leave to run sandboxes, by this database's clock.
CREATE TABLE host_leases (
    host_id    text PRIMARY KEY,
    expires_at timestamptz NOT NULL,
    -- Set from the time that the host is declared lost until it has destroyed its sandboxes.
    lost_at    timestamptz
);

-- +goose Down
DROP TABLE host_leases;
