-- Transactions lock in the order task, approval, key, tenant.

-- name: Lock :exec
SELECT pg_advisory_xact_lock(hashtextextended(@name::text, 0));

-- name: InsertApproval :exec
WITH content AS (
    INSERT INTO contents (id, tenant, intent, body) VALUES (@id, @tenant, @intent, coalesce(@body::bytea, ''))
)
INSERT INTO approvals (tenant, id, task_id, sandbox_id, key_id, kind, parent_id, slot, digest, policy_digest,
    is_write, record, held_bytes, state, epoch, created_at, expires_at)
VALUES (@tenant, @id, @task_id, @sandbox_id, @key_id, @kind, @parent_id, @slot, @digest, coalesce(@policy_digest::bytea, ''),
    @is_write, @record, @held_bytes, @state, CASE WHEN @state::text = 'approved' THEN epoch() ELSE '' END, @created_at, @expires_at);

-- name: SaveApproval :exec
UPDATE approvals
SET epoch = CASE WHEN state = 'pending' AND @state::text = 'approved' THEN epoch() ELSE epoch END,
    slot = @slot, record = @record, state = @state, message = @message, outcome = @outcome, attempt = @attempt,
    host_id = @host_id, process = @process, reply_status = @reply_status, covering = @covering,
    expires_at = @expires_at, lease_until = @lease_until
WHERE tenant = @tenant AND id = @id;

-- name: LockApproval :one
SELECT sqlc.embed(a), (a.epoch = epoch())::boolean AS current FROM approvals a WHERE tenant = $1 AND id = $2 FOR UPDATE;

-- name: LockSlot :one
SELECT sqlc.embed(a), (a.epoch = epoch())::boolean AS current FROM approvals a WHERE tenant = $1 AND task_id = $2 AND slot = $3 FOR UPDATE;

-- name: GetCovering :one
SELECT * FROM approvals WHERE tenant = $1 AND sandbox_id = $2 AND covering AND epoch = epoch();

-- name: CountPending :one
SELECT count(*) FILTER (WHERE a.task_id = @task_id) AS of_task, count(*) FILTER (WHERE a.key_id = @key_id) AS of_key, count(*) AS of_tenant,
    (SELECT coalesce(sum(h.held_bytes), 0) FROM approvals h WHERE h.tenant = @tenant AND h.held_bytes > 0)::bigint AS held_bytes
FROM approvals a WHERE a.tenant = @tenant AND a.open AND a.state = 'pending';

-- name: ListApprovals :many
SELECT * FROM approvals
WHERE tenant = @tenant AND id < @before AND parent_id = '' AND @state::text IN ('', state) AND @sandbox_id::text IN ('', sandbox_id)
ORDER BY id DESC LIMIT @count;

-- name: ListKeyApprovals :many
SELECT * FROM approvals
WHERE key_id = @key_id AND id < @before AND @tenant::text = tenant || '' AND parent_id = ''
    AND @state::text IN ('', state) AND @sandbox_id::text IN ('', sandbox_id)
ORDER BY id DESC LIMIT @count;

-- name: ListAllApprovals :many
SELECT * FROM approvals
WHERE tenant = @tenant AND id < @before
    AND @state::text IN ('', state) AND @key_id::text IN ('', key_id) AND @sandbox_id::text IN ('', sandbox_id)
ORDER BY id DESC LIMIT @count;

-- name: ListPendingApprovals :many
SELECT * FROM approvals
WHERE tenant = @tenant AND id < @before AND open AND state = 'pending'
    AND @key_id::text IN ('', key_id) AND @task_id::text IN ('', task_id) AND @sandbox_id::text IN ('', sandbox_id)
ORDER BY id DESC LIMIT @count;

-- name: ListTaskApprovals :many
SELECT * FROM approvals
WHERE task_id = @task_id AND id < @before AND @tenant::text = tenant || '' AND (@with_covered::boolean OR parent_id = '')
    AND @state::text IN ('', state) AND @key_id::text IN ('', key_id) AND @sandbox_id::text IN ('', sandbox_id)
ORDER BY id DESC LIMIT @count;

-- name: OpenApprovals :many
SELECT id FROM approvals
WHERE tenant = @tenant AND open AND outcome = ''
    AND @key_id::text IN ('', key_id) AND @task_id::text IN ('', task_id) AND @id::text IN ('', id)
ORDER BY id;

-- name: Uncover :exec
UPDATE approvals SET covering = false
WHERE tenant = @tenant AND covering AND @key_id::text IN ('', key_id) AND @task_id::text IN ('', task_id) AND @id::text IN ('', id);

-- name: MeasurePending :one
SELECT count(*), coalesce(extract(epoch FROM now() - min(created_at)), 0)::float8 AS age_seconds FROM approvals WHERE open AND state = 'pending';

-- name: LapsedApprovals :many
SELECT tenant, id FROM approvals
WHERE open AND CASE outcome WHEN 'sending' THEN lease_until < @now ELSE expires_at < @now OR state = 'approved' AND epoch <> epoch() END
LIMIT 1000;

-- name: InsertEvents :exec
INSERT INTO outbox (event) SELECT unnest(@events::bytea[]);

-- name: TaskSlots :many
SELECT slot FROM approvals WHERE tenant = @tenant AND task_id = @task_id AND slot IS NOT NULL LIMIT @count;
