-- name: PutPolicy :one
INSERT INTO policies (tenant, name, policy) VALUES ($1, $2, $3)
ON CONFLICT (tenant, name) DO UPDATE SET policy = excluded.policy, updated_at = now()
RETURNING *;

-- name: CountPolicies :one
SELECT count(*) FROM policies WHERE tenant = $1;

-- name: GetPolicy :one
SELECT * FROM policies WHERE tenant = $1 AND name = $2;

-- name: ListPolicies :many
SELECT * FROM policies WHERE tenant = @tenant AND name > @after ORDER BY name LIMIT @count;

-- name: DeletePolicy :execrows
DELETE FROM policies WHERE tenant = $1 AND name = $2;

-- name: DeleteTenantPolicies :exec
DELETE FROM policies WHERE tenant = $1;
