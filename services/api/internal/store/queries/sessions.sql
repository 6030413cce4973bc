-- name: InsertSession :exec
INSERT INTO sessions (id, key_ids, method, link_hash, link_expires_at, expires_at) VALUES ($1, $2, $3, $4, $5, $6);

-- name: RedeemSession :one
-- RedeemSession returns a row to at most one of those who race for a link.
UPDATE sessions SET link_hash = NULL, hash = @hash, used_at = now()
WHERE link_hash = @link_hash AND link_expires_at > now()
RETURNING *;

-- name: GetSession :one
SELECT * FROM sessions WHERE hash = @hash AND expires_at > now() AND used_at > @used_since;

-- name: GetLinkedSession :one
SELECT * FROM sessions WHERE link_hash = $1 AND link_expires_at > now();

-- name: TouchSession :exec
UPDATE sessions SET used_at = now() WHERE id = $1;

-- name: DeleteSession :execrows
DELETE FROM sessions WHERE id = $1;

-- name: ListLiveKeys :many
-- ListLiveKeys keeps the order of ids.
SELECT keys.* FROM keys JOIN tenants ON tenants.name = keys.tenant
WHERE keys.id = ANY(@ids::text[]) AND keys.revoked_at IS NULL AND tenants.deleted_at IS NULL
ORDER BY array_position(@ids::text[], keys.id COLLATE "default");

-- name: InsertSessionPass :exec
INSERT INTO session_passes (hash, session_id, key_id, expires_at) VALUES ($1, $2, $3, $4);

-- name: GetSessionPass :one
SELECT key_id, EXISTS (SELECT FROM sessions WHERE sessions.id = session_id AND sessions.expires_at > now()) AS signed_in
FROM session_passes WHERE session_passes.hash = $1 AND session_passes.expires_at > now();

-- name: PurgeSessions :exec
WITH passes AS (DELETE FROM session_passes WHERE session_passes.expires_at < now())
DELETE FROM sessions
WHERE sessions.expires_at < now() OR CASE WHEN sessions.hash IS NULL THEN link_expires_at < now() ELSE used_at < @used_since END;
