-- name: LockLogs :exec
-- LockLogs lets one transaction at a time add to each tenant's log. The tenants must be sorted.
SELECT pg_advisory_xact_lock(hashtextextended(tenant, 0)) FROM unnest(@tenants::text[]) AS tenant;

-- name: LogSizes :many
SELECT coalesce((SELECT max(e.number) + 1 FROM entries e WHERE e.tenant = asked.tenant COLLATE "C"), 0)::bigint
FROM unnest(@tenants::text[]) WITH ORDINALITY AS asked (tenant, place) ORDER BY asked.place;

-- name: InsertLogs :exec
INSERT INTO logs (tenant) SELECT unnest(@tenants::text[]) ON CONFLICT DO NOTHING;

-- name: GetLog :one
SELECT coalesce((SELECT max(e.number) + 1 FROM entries e WHERE e.tenant = @tenant), 0)::bigint AS size,
    coalesce((SELECT l.dropped FROM logs l WHERE l.tenant = @tenant), 0)::bigint AS dropped;

-- name: LoggedIDs :many
SELECT e.tenant, e.id FROM (SELECT unnest(@tenants::text[]) AS tenant, unnest(@ids::text[]) AS id) asked
JOIN LATERAL (SELECT tenant, id FROM entries WHERE tenant = asked.tenant COLLATE "C" AND id = asked.id COLLATE "C" OFFSET 0) e ON true;

-- name: GetHashes :many
SELECT e.tenant, e.number, e.hashes FROM (SELECT unnest(@tenants::text[]) AS tenant, unnest(@numbers::bigint[]) AS number) asked
JOIN LATERAL (SELECT tenant, number, hashes FROM entries WHERE tenant = asked.tenant COLLATE "C" AND number = asked.number OFFSET 0) e ON true;

-- name: InsertEntries :copyfrom
INSERT INTO entries (tenant, number, id, time, type, key_id, task_id, sandbox_id, run_id, hashes, payload)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11);

-- name: GetRecords :many
SELECT number, payload, hashes FROM entries WHERE tenant = @tenant AND number >= @first ORDER BY number LIMIT @count;

-- name: PickRecords :many
SELECT e.number, e.payload FROM unnest(@numbers::bigint[]) AS asked (number)
JOIN LATERAL (SELECT number, payload FROM entries WHERE tenant = @tenant AND entries.number = asked.number OFFSET 0) e ON true
ORDER BY e.number;

-- name: CountOfLog :many
SELECT type, count(*), min(number)::bigint AS first, max(number)::bigint AS last
FROM (SELECT type, number FROM entries WHERE tenant = @tenant AND number >= @low AND number <= @high ORDER BY number LIMIT @most) counted
GROUP BY type ORDER BY type;

-- name: CountOfTask :many
SELECT type, count(*), min(number)::bigint AS first, max(number)::bigint AS last
FROM (SELECT type, number FROM entries WHERE task_id = @task_id AND task_id <> '' AND @tenant::text = tenant || ''
    AND number >= @low AND number <= @high ORDER BY number LIMIT @most) counted
GROUP BY type ORDER BY type;

-- name: RunEntries :many
SELECT number, type, time, task_id, sandbox_id, payload, hashes FROM entries
WHERE run_id = @run_id AND run_id <> '' AND @tenant::text = tenant || '' AND (type LIKE 'run.%' OR type = 'artifact.staged');

-- name: SandboxEntries :many
SELECT number, type, time, task_id, sandbox_id, payload, hashes FROM entries
WHERE sandbox_id = @sandbox_id AND @tenant::text = tenant || '' AND (type = 'sandbox.created' OR time <= @until)
    AND type IN ('sandbox.created', 'approval.approved', 'approval.denied', 'approval.expired', 'approval.voided')
ORDER BY type <> 'sandbox.created', number DESC LIMIT @count;

-- name: PolicyEntries :many
SELECT number, type, time, task_id, sandbox_id, payload, hashes FROM entries
WHERE task_id = @task_id AND @tenant::text = tenant || '' AND type = 'task.policy_changed' AND time BETWEEN @since AND @until
ORDER BY number DESC LIMIT @count;

-- name: DropOldPayloads :one
SELECT drop_old_payloads()::bigint;

-- name: HoldLog :exec
INSERT INTO holds (tenant, until) SELECT @tenant::text, now() + interval '5 minutes' FROM retention
ON CONFLICT (tenant) DO UPDATE SET until = excluded.until;
