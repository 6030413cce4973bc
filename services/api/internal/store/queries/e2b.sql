-- name: NoteE2BHolder :exec
-- NoteE2BHolder records that a key has a sandbox's tokens. Only a new row takes the options.
INSERT INTO e2b_sandboxes AS e (tenant, id, options, key_ids) VALUES (@tenant, @id, @options, ARRAY[@key_id::text])
ON CONFLICT (id) DO UPDATE SET key_ids = e.key_ids || excluded.key_ids WHERE NOT e.key_ids @> excluded.key_ids;

-- name: GetE2BOptions :one
SELECT options FROM e2b_sandboxes WHERE id = $1;

-- name: MergeE2BOptions :exec
INSERT INTO e2b_sandboxes AS e (tenant, id, options, key_ids) VALUES (@tenant, @id, @options, '{}')
ON CONFLICT (id) DO UPDATE SET options = e.options || excluded.options;

-- name: ListE2BHolders :many
-- ListE2BHolders lists those of live sandboxes, newest first. A paused one comes after all that run.
SELECT e.id, unnest(e.key_ids)::text AS key_id
FROM e2b_sandboxes e JOIN sandboxes s ON s.tenant = e.tenant AND s.id = e.id
WHERE s.ended_at IS NULL
ORDER BY s.phase = 'paused', e.id DESC LIMIT @count;

-- name: GetE2BHolders :one
SELECT key_ids FROM e2b_sandboxes WHERE id = $1;

-- name: PurgeE2BSandboxes :exec
-- PurgeE2BSandboxes forgets those that have ended, or that never came through the gate.
DELETE FROM e2b_sandboxes e WHERE coalesce(
    (SELECT s.ended_at IS NOT NULL FROM sandboxes s WHERE s.tenant = e.tenant AND s.id = e.id),
    e.created_at < now() - interval '8 days');
