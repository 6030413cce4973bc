-- name: TenantHasID :one
SELECT (EXISTS (SELECT 1 FROM tasks t WHERE t.tenant = @tenant::text AND t.id = @id::text)
    OR EXISTS (SELECT 1 FROM sandboxes s WHERE s.tenant = @tenant::text AND s.id = @id::text)
    OR EXISTS (SELECT 1 FROM runs r WHERE r.tenant = @tenant::text AND r.id = @id::text)
    OR EXISTS (SELECT 1 FROM executions e WHERE e.tenant = @tenant::text AND e.sandbox_id = @id::text)
    OR EXISTS (SELECT 1 FROM executions e WHERE e.tenant = @tenant::text AND e.run_id = @id::text)
    OR EXISTS (SELECT 1 FROM keys k WHERE k.tenant = @tenant::text AND k.id = @id::text))::boolean;

-- name: TenantEverExisted :one
SELECT EXISTS (SELECT 1 FROM tenants WHERE name = $1);

-- name: NamesOfKeys :many
SELECT id, name FROM keys WHERE tenant = @tenant AND id = ANY (@ids::text[]);

-- name: NamesOfTasks :many
SELECT id, name FROM tasks WHERE tenant = @tenant AND id = ANY (@ids::text[]);

-- name: StoredBytes :many
SELECT held.tenant::text AS tenant, sum(held.size)::bigint AS bytes FROM (
    SELECT a.tenant, a.size FROM artifacts a WHERE a.state IN ('staged', 'publishing', 'promoted')
    UNION ALL
    SELECT i.tenant, i.size FROM inputs i
    UNION ALL
    SELECT s.tenant, s.size FROM snapshots s WHERE s.state = 'ready'
    UNION ALL
    SELECT c.tenant, c.size FROM volumes v JOIN volume_contents c ON c.id = v.content_id
) held
JOIN tenants n ON n.name = held.tenant AND n.deleted_at IS NULL
GROUP BY held.tenant HAVING sum(held.size) > 0;

-- name: InsertEvents :exec
INSERT INTO outbox (event) SELECT unnest(@events::bytea[]);

-- name: OldestUnconfirmed :one
SELECT event FROM unconfirmed ORDER BY position LIMIT 1;
