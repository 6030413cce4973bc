-- name: LockWorkspaces :exec
-- It makes one key's opens take turns, until the transaction ends.
SELECT pg_advisory_xact_lock(hashtextextended('workspaces ' || @key_id::text, 0));

-- name: InsertWorkspace :one
INSERT INTO workspaces (tenant, id, key_id, sandbox_id, task_id, template, isolation, idle_seconds, expires_at)
VALUES (@tenant, @id, @key_id, @sandbox_id, @task_id, @template, @isolation, @idle_seconds, @expires_at)
RETURNING *;

-- name: GetWorkspace :one
SELECT * FROM workspaces WHERE tenant = @tenant AND key_id = @key_id AND id = @id;

-- name: ListWorkspaces :many
SELECT * FROM workspaces WHERE tenant = @tenant AND key_id = @key_id AND ending = '' ORDER BY id;

-- name: ExtendWorkspace :exec
UPDATE workspaces SET expires_at = @expires_at WHERE tenant = @tenant AND id = @id AND expires_at < @expires_at;

-- name: EndWorkspace :one
UPDATE workspaces SET ending = CASE ending WHEN '' THEN @ending::text ELSE ending END, expires_at = least(expires_at, now())
WHERE tenant = @tenant AND id = @id
RETURNING ending;

-- name: SweepWorkspaces :exec
-- A row stays for a day, so that a call can be told why its workspace is gone.
DELETE FROM workspaces WHERE expires_at < now() - interval '1 day';

-- name: DeleteTenantWorkspaces :exec
DELETE FROM workspaces WHERE tenant = $1;
