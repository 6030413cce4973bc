-- +goose Up
-- Egress asks for a permit by host and sandbox, and knows no tenant. Without this, each read walks every live sandbox.
CREATE INDEX sandboxes_live_by_host ON sandboxes (host_id, id) WHERE ended_at IS NULL;

-- +goose Down
DROP INDEX sandboxes_live_by_host;
