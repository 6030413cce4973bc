-- name: SnapshotUse :one
SELECT count(*) AS snapshots, coalesce(sum(size), 0)::bigint AS bytes FROM snapshots WHERE tenant = $1 AND state <> 'dropped';

-- name: InsertSnapshot :one
INSERT INTO snapshots (tenant, id, purpose, name, sandbox_id, task_id, owner_key_id, key_store, trust, isolation, template,
    milli_cpus, memory_mib, disk_mib, max_processes, env_names, metadata, cwd, expires_at)
SELECT s.tenant, @id::text, @purpose::text, @name::text, s.id, s.task_id, s.owner_key_id, @key_store::text, s.trust, s.isolation, s.template,
    s.milli_cpus, s.memory_mib, s.disk_mib, s.max_processes, s.env_names, s.metadata, s.cwd, now() + interval '1 minute'
FROM sandboxes s WHERE s.tenant = @tenant::text AND s.id = @sandbox_id::text
RETURNING *;

-- name: RenewSnapshot :execrows
-- RenewSnapshot finds nothing once the snapshot has been given up, or its sandbox has ended.
UPDATE snapshots p SET expires_at = now() + interval '1 minute'
WHERE p.tenant = $1 AND p.id = $2 AND p.state = 'writing'
    AND EXISTS (SELECT 1 FROM sandboxes s WHERE s.tenant = p.tenant AND s.id = p.sandbox_id AND s.ended_at IS NULL);

-- name: FinishSnapshot :one
-- The labels are read after the content was, so they cover all of it.
UPDATE snapshots p SET state = 'ready', template_digest = @template_digest, format = @format, preserves = @preserves, size = @size,
    expires_at = @expires_at, labels = (SELECT t.labels FROM tasks t WHERE t.tenant = p.tenant AND t.id = p.task_id)
WHERE p.tenant = @tenant AND p.id = @id AND p.state = 'writing'
RETURNING *;

-- name: GetSnapshot :one
SELECT * FROM snapshots WHERE tenant = $1 AND id = $2 AND state = 'ready' AND expires_at > now();

-- name: ListSnapshots :many
SELECT * FROM snapshots
WHERE tenant = @tenant AND id < @before AND state = 'ready' AND expires_at > now() AND purpose = 'kept'
    AND (@sandbox_id::text = '' OR sandbox_id = @sandbox_id::text)
ORDER BY id DESC LIMIT @count;

-- name: DropSnapshot :execrows
UPDATE snapshots SET state = 'dropped' WHERE tenant = @tenant AND id = @id AND state = @state;

-- name: DeleteSnapshot :exec
DELETE FROM snapshots WHERE tenant = $1 AND id = $2 AND state = 'dropped';

-- name: UnneededSnapshots :many
SELECT * FROM snapshots p
WHERE p.state = 'dropped' OR p.expires_at <= now()
    OR p.state = 'ready' AND EXISTS (SELECT 1 FROM tenants n WHERE n.name = p.tenant AND n.deleted_at IS NOT NULL)
    OR p.state = 'ready' AND p.purpose = 'pause' AND NOT EXISTS (
        SELECT 1 FROM sandboxes s WHERE s.tenant = p.tenant AND s.id = p.sandbox_id AND s.pause_snapshot_id = p.id AND s.ended_at IS NULL)
ORDER BY random() LIMIT 256;

-- name: SnapshotStands :one
SELECT EXISTS (SELECT 1 FROM snapshots WHERE tenant = $1 AND id = $2 AND state <> 'dropped');
