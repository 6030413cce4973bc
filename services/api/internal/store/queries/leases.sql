-- name: RenewHostLease :one
-- RenewHostLease returns when the host was lost, unless it was not or fenced names that loss. Only then is its lease renewed.
INSERT INTO host_leases AS l (host_id, expires_at) VALUES (sqlc.arg(host_id), clock_timestamp() + interval '1 millisecond' * sqlc.arg(lease_ms)::bigint)
ON CONFLICT (host_id) DO UPDATE
SET expires_at = greatest(l.expires_at, excluded.expires_at), lost_at = nullif(l.lost_at, sqlc.narg(fenced)::timestamptz)
RETURNING lost_at;

-- name: LoseHosts :many
UPDATE host_leases SET lost_at = clock_timestamp()
WHERE host_id = ANY (@host_ids::text[]) AND lost_at IS NULL AND expires_at < clock_timestamp()
RETURNING host_id;

-- name: ListHostLeases :many
SELECT host_id, expires_at, lost_at FROM host_leases WHERE host_id = ANY (@host_ids::text[]);
