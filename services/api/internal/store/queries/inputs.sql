-- name: InsertInput :exec
INSERT INTO inputs (tenant, id, name, label, redacted, size, created_at, content) VALUES ($1, $2, $3, $4, $5, $6, $7, $8);

-- name: MeasureInputs :one
SELECT count(*), coalesce(sum(size), 0)::bigint AS bytes FROM inputs WHERE tenant = $1;

-- name: GetInput :one
SELECT * FROM inputs WHERE tenant = $1 AND id = $2;

-- name: ListInputs :many
SELECT id, name, label, redacted, size, created_at FROM inputs
WHERE tenant = @tenant AND id < @before ORDER BY id DESC LIMIT @count;

-- name: DeleteInput :execrows
DELETE FROM inputs WHERE tenant = $1 AND id = $2;

-- name: DeleteTenantInputs :exec
DELETE FROM inputs WHERE tenant = $1;
