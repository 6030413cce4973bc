-- name: LockSandboxPreviews :exec
SELECT pg_advisory_xact_lock(hashtextextended('previews ' || @sandbox_id::text, 0));

-- name: CountPreviews :one
SELECT count(*) FROM previews WHERE tenant = $1 AND sandbox_id = $2 AND expires_at > @now;

-- name: InsertPreview :one
INSERT INTO previews (id, tenant, sandbox_id, port, label, key_id, created_at, expires_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8) RETURNING *;

-- name: InsertPreviewToken :exec
INSERT INTO preview_tokens (hash, preview_id) VALUES ($1, $2);

-- name: CountPreviewTokens :one
SELECT count(*) FROM preview_tokens WHERE preview_id = $1;

-- name: GetPreview :one
SELECT * FROM previews WHERE tenant = $1 AND id = $2;

-- name: LockPreview :one
SELECT * FROM previews WHERE tenant = $1 AND id = $2 FOR NO KEY UPDATE;

-- name: GetPreviewByToken :one
SELECT previews.* FROM preview_tokens JOIN previews ON id = preview_id WHERE hash = $1;

-- name: ListPreviews :many
SELECT * FROM previews
WHERE tenant = @tenant AND sandbox_id = @sandbox_id AND id < @before AND expires_at > @now
ORDER BY id DESC LIMIT @count;

-- name: DeletePreview :one
DELETE FROM previews WHERE tenant = $1 AND id = $2 RETURNING *;

-- name: PurgePreviews :exec
DELETE FROM previews WHERE expires_at < @before;
