-- name: InsertKey :one
-- InsertKey returns no row if the secret is already known.
INSERT INTO keys (id, tenant, hash, role, name, operator, ceiling, owner, cleared, member_id)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
ON CONFLICT DO NOTHING
RETURNING *;

-- name: Authenticate :one
SELECT sqlc.embed(keys), sqlc.embed(tenants)
FROM keys JOIN tenants ON tenants.name = keys.tenant
WHERE keys.hash = $1 AND keys.revoked_at IS NULL AND tenants.deleted_at IS NULL;

-- name: GetKey :one
SELECT * FROM keys WHERE id = $1;

-- name: GetKeyByHash :one
SELECT * FROM keys WHERE hash = $1;

-- name: ListKeys :many
SELECT * FROM keys WHERE tenant = @tenant AND id < @before ORDER BY id DESC LIMIT @count;

-- name: RevokeKey :one
UPDATE keys SET revoked_at = now() WHERE id = $1 AND revoked_at IS NULL RETURNING *;

-- name: RevokeTenantKeys :many
UPDATE keys SET revoked_at = now() WHERE tenant = $1 AND revoked_at IS NULL RETURNING id;

-- name: SetKeyStop :exec
-- SetKeyStop stops a key or, without a time, resumes it. The caller has locked the tenant.
WITH listed AS (
    UPDATE tenants SET stopped_keys = array_remove(stopped_keys, @id::text)
        || CASE WHEN sqlc.narg(stopped_at)::timestamptz IS NOT NULL THEN ARRAY[@id::text] END
    WHERE tenants.name = @tenant::text
)
UPDATE keys SET stopped_at = sqlc.narg(stopped_at), stopped_by_operator = @by_operator WHERE keys.id = @id::text;
