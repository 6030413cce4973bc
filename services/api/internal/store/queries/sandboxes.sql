-- Statements lock rows in the order task, run, sandbox, tenant.

-- name: InsertSandbox :one
-- InsertSandbox takes quota and records a sandbox with its implicit task, its
-- run, its idempotency record and its events. It does all of that or, when the
-- quota is used up or the task, its key or its tenant has stopped or a budget refuses, nothing.
WITH joined AS (
    SELECT 1 FROM tasks t
    WHERE NOT @new_task::boolean AND t.tenant = @tenant::text AND t.id = @task_id::text AND t.stopped_at IS NULL
        AND t.budget_state NOT IN ('refusing', 'stopped')
    FOR SHARE
), quota AS (
    UPDATE tenants SET live_sandboxes = live_sandboxes + 1
    WHERE tenants.name = @tenant::text AND deleted_at IS NULL AND live_sandboxes < max_sandboxes
        AND tenants.stopped_at IS NULL AND @owner_key_id::text <> ALL (stopped_keys)
        AND tenants.budget_state NOT IN ('refusing', 'stopped')
        AND (@new_task::boolean OR EXISTS (SELECT 1 FROM joined))
    RETURNING 1
), task AS (
    INSERT INTO tasks (tenant, id, key_id, name, policy, labels, co_askers, created_at)
    SELECT @tenant::text, @task_id::text, @owner_key_id::text, '', @policy::text, coalesce(@labels::text[], '{}'),
        coalesce(@co_askers::text[], '{}'), @created_at::timestamptz
    FROM quota WHERE @new_task::boolean
), sandbox AS (
    INSERT INTO sandboxes (tenant, id, task_id, owner_key_id, host_id, host_address, trust, isolation, template,
        milli_cpus, memory_mib, disk_mib, max_processes, single_run, env_names, snapshot_id, idle_pause_ms, created_at, expires_at,
        call_id, call_approval_id, call_policy, metadata, cwd, renewal_ms)
    SELECT @tenant::text, @id::text, @task_id::text, @owner_key_id::text, @host_id::text, @host_address::text,
        @trust::text, @isolation::text, @template::text,
        @milli_cpus::integer, @memory_mib::integer, @disk_mib::integer, @max_processes::integer,
        @run_id::text <> '', coalesce(@env_names::text[], '{}'), @snapshot_id::text, @idle_pause_ms::bigint, @created_at::timestamptz, @expires_at::timestamptz,
        @call_id::text, @call_approval_id::text, @call_policy::text, coalesce(@metadata::text[], '{}'), @cwd::text, @renewal_ms::bigint
    FROM quota
), run AS (
    INSERT INTO runs (tenant, id, sandbox_id, task_id, owner_key_id, host_id, host_address, isolation,
        command, tag, owns_sandbox, created_at)
    SELECT @tenant::text, @run_id::text, @id::text, @task_id::text, @owner_key_id::text, @host_id::text,
        @host_address::text, @isolation::text, @command::text[], @tag::text, true, @created_at::timestamptz
    FROM quota WHERE @run_id::text <> ''
), claim AS (
    INSERT INTO idempotency (token, fingerprint, object_id)
    SELECT @token::bytea, @fingerprint::bytea, coalesce(nullif(@run_id::text, ''), @id::text)
    FROM quota WHERE @token::bytea IS NOT NULL
), announced AS (
    INSERT INTO outbox (event) SELECT unnest(@events::bytea[]) FROM quota
)
SELECT EXISTS (SELECT 1 FROM quota) AS admitted;

-- name: MarkSandboxStarted :exec
UPDATE sandboxes SET started = true, warm = @warm, emulated = @emulated, template_digest = @template_digest,
    expires_at = coalesce(sqlc.narg(expires_at), expires_at)
WHERE tenant = @tenant AND id = @id AND NOT started;

-- name: ExtendSandbox :one
UPDATE sandboxes SET extended_at = @extended_at::timestamptz,
    expires_at = CASE WHEN @exact::boolean THEN @expires_at::timestamptz ELSE greatest(expires_at, @expires_at::timestamptz) END
WHERE tenant = @tenant AND id = @id
RETURNING *;

-- name: CorrectExpiry :exec
-- CorrectExpiry takes a host's word for a deadline, unless a call has moved that since the host was asked.
UPDATE sandboxes SET expires_at = @expires_at::timestamptz, extended_at = @asked_at::timestamptz
WHERE tenant = @tenant AND id = @id AND turn = @turn AND (extended_at IS NULL OR extended_at < @asked_at::timestamptz);

-- name: EndSandbox :exec
-- EndSandbox frees a sandbox's quota, unless it has already ended. A token
-- names an idempotency record to forget.
WITH ended AS (
    UPDATE sandboxes s SET ending = @ending::text, ended_at = @ended_at::timestamptz
    WHERE s.tenant = @tenant::text AND s.id = @id::text AND s.ended_at IS NULL
    RETURNING s.host_id
), quota AS (
    UPDATE tenants SET live_sandboxes = live_sandboxes - 1
    WHERE tenants.name = @tenant::text AND EXISTS (SELECT 1 FROM ended WHERE ended.host_id <> '')
), unclaimed AS (
    DELETE FROM idempotency WHERE token = @token::bytea AND object_id = @id::text
)
INSERT INTO outbox (event) SELECT @event::bytea FROM ended;

-- name: GetSandbox :one
SELECT * FROM sandboxes WHERE tenant = $1 AND id = $2;

-- name: GetSandboxStanding :one
-- GetSandboxStanding adds to a sandbox what decides whether it takes more work.
SELECT sqlc.embed(s), t.labels, t.stopped_at AS task_stopped_at, n.stopped_at AS tenant_stopped_at, n.stopped_keys,
    t.budget AS task_budget, t.budget_state AS task_budget_state, n.budget AS tenant_budget, n.budget_state AS tenant_budget_state
FROM sandboxes s
JOIN LATERAL (
    SELECT labels, stopped_at, budget, budget_state FROM tasks WHERE tasks.tenant = s.tenant AND tasks.id = s.task_id OFFSET 0
) t ON true
JOIN tenants n ON n.name = s.tenant
WHERE s.tenant = $1 AND s.id = $2;

-- name: ListSandboxes :many
SELECT * FROM sandboxes
WHERE tenant = @tenant AND id < @before AND (@with_live::boolean OR ended_at IS NOT NULL) AND metadata @> coalesce(@metadata::text[], '{}')
ORDER BY id DESC LIMIT @count;

-- name: ListLiveSandboxes :many
SELECT * FROM sandboxes
WHERE tenant = @tenant AND id < @before AND ended_at IS NULL AND metadata @> coalesce(@metadata::text[], '{}')
ORDER BY id DESC LIMIT @count;

-- name: ListLiveSandboxesOfKey :many
SELECT * FROM sandboxes
WHERE tenant = @tenant AND id < @before AND ended_at IS NULL AND owner_key_id = @key_id
ORDER BY id DESC LIMIT @count;

-- name: ListTaskSandboxes :many
-- The caller has checked that the task is its tenant's.
SELECT * FROM sandboxes
WHERE task_id = @task_id AND id < @before AND metadata @> coalesce(@metadata::text[], '{}')
    AND CASE WHEN ended_at IS NULL THEN @with_live::boolean ELSE @with_ended::boolean END
ORDER BY id DESC LIMIT @count;

-- name: AllLiveSandboxes :many
-- A sandbox is doomed when its task, its task's key or its tenant has stopped, or its tenant is deleted or has spent its budget.
SELECT sqlc.embed(s), (
    EXISTS (SELECT 1 FROM tasks t WHERE t.tenant = s.tenant AND t.id = s.task_id AND t.stopped_at IS NOT NULL LIMIT 1 OFFSET 0)
    OR EXISTS (SELECT 1 FROM tenants n WHERE n.name = s.tenant
        AND (n.deleted_at IS NOT NULL OR n.stopped_at IS NOT NULL OR n.budget_state = 'stopped' OR s.owner_key_id = ANY (n.stopped_keys)))
)::boolean AS doomed
FROM sandboxes s WHERE s.ended_at IS NULL AND s.host_id <> '';

-- name: BusyHosts :many
SELECT host_id, host_address FROM sandboxes WHERE ended_at IS NULL AND host_id <> ''
UNION
SELECT host_id, host_address FROM runs WHERE finished_at IS NULL AND host_id <> '';
