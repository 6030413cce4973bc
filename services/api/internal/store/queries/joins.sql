-- name: InsertHostToken :one
INSERT INTO host_tokens (hash, host_id, key_tenant, key_id, expires_at)
VALUES ($1, $2, $3, $4, now() + make_interval(secs => @seconds::float8))
RETURNING expires_at;

-- name: LockHostToken :one
-- LockHostToken finds none that has expired, or whose maker's key is revoked or stopped.
SELECT t.* FROM host_tokens t JOIN keys k ON k.id = t.key_id
WHERE t.hash = $1 AND t.expires_at > now() AND k.revoked_at IS NULL AND k.stopped_at IS NULL
FOR UPDATE OF t;

-- name: GetJoin :one
SELECT * FROM joins WHERE id = $1;

-- name: RetireExpiredJoin :exec
UPDATE joins SET removed_at = now() WHERE host_id = $1 AND removed_at IS NULL AND expires_at <= now();

-- name: InsertJoin :execrows
INSERT INTO joins (id, host_id, key_hash, key_tenant, expires_at) VALUES ($1, $2, $3, $4, $5) ON CONFLICT DO NOTHING;

-- name: ExtendJoin :one
UPDATE joins SET expires_at = greatest(expires_at, @expires_at::timestamptz) WHERE id = @id AND host_id = @host_id AND removed_at IS NULL
RETURNING key_tenant;

-- name: RemoveJoin :execrows
UPDATE joins SET removed_at = now() WHERE host_id = $1 AND removed_at IS NULL;

-- name: WasRemoved :one
SELECT EXISTS (SELECT 1 FROM joins WHERE host_id = $1 AND removed_at IS NOT NULL);

-- name: ListRemovedJoins :many
-- ListRemovedJoins has those whose certificates a slow clock could still accept. Each says whether its name has a new holder.
SELECT j.id, j.host_id, j.expires_at, EXISTS (SELECT 1 FROM joins n WHERE n.host_id = j.host_id AND n.removed_at IS NULL) AS succeeded
FROM joins j WHERE j.removed_at IS NOT NULL AND j.expires_at > now() - interval '1 hour';

-- name: PurgeHostTokens :exec
DELETE FROM host_tokens WHERE expires_at < now();

-- name: PurgeJoins :exec
-- A join outlasts its token, which could otherwise be spent again.
DELETE FROM joins WHERE expires_at < now() - interval '7 days';
