-- name: InsertRun :one
-- InsertRun records a run in a live sandbox, with its idempotency record and
-- its event. It returns the task's policy, which saves the run a round trip.
WITH run AS (
    INSERT INTO runs (tenant, id, sandbox_id, task_id, owner_key_id, host_id, host_address, isolation,
        command, tag, owns_sandbox, created_at)
    VALUES (@tenant, @id::text, @sandbox_id, @task_id, @owner_key_id, @host_id, @host_address, @isolation,
        @command, @tag, false, @created_at)
), claim AS (
    INSERT INTO idempotency (token, fingerprint, object_id)
    SELECT @token::bytea, @fingerprint::bytea, @id::text WHERE @token::bytea IS NOT NULL
), announced AS (
    INSERT INTO outbox (event) VALUES (@event)
)
SELECT t.policy FROM tasks t WHERE t.tenant = @tenant AND t.id = @task_id;

-- name: MarkRunStarted :exec
WITH run AS (
    UPDATE runs r SET started = true, warm = @warm::boolean, emulated = @emulated::boolean, pid = greatest(r.pid, @pid::integer)
    WHERE r.tenant = @tenant::text AND r.id = @id::text AND r.finished_at IS NULL AND (NOT r.started OR r.pid = 0)
    RETURNING r.sandbox_id, r.owns_sandbox
)
UPDATE sandboxes s SET started = true, warm = @warm::boolean, template_digest = @template_digest::text,
    emulated = @emulated::boolean, expires_at = coalesce(sqlc.narg(expires_at), s.expires_at)
WHERE s.tenant = @tenant::text AND s.id = (SELECT sandbox_id FROM run WHERE owns_sandbox) AND NOT s.started;

-- name: FinishRun :one
-- FinishRun records a result and its output, ends the run's own sandbox and
-- frees its quota. Of several calls for one run, only the first does anything.
WITH run AS (
    UPDATE runs r
    SET ending = @ending::text, exit_code = @exit_code::integer, limits_hit = coalesce(@limits_hit::text[], '{}'),
        message = @message::text, stdout_size = @stdout_size::bigint, stderr_size = @stderr_size::bigint,
        has_output = @has_output::boolean, warm = r.warm OR @warm::boolean, finished_at = @finished_at::timestamptz,
        attempts = @attempts::bytea, staged = r.staged OR @staged::boolean, left_out = @left_out::text,
        emulated = r.emulated OR @emulated::boolean, pid = greatest(r.pid, @pid::integer)
    WHERE r.tenant = @tenant::text AND r.id = @id::text AND r.finished_at IS NULL
    RETURNING r.sandbox_id, r.owns_sandbox
), output AS (
    INSERT INTO outputs (run_id, stdout, stdout_offset, stderr, stderr_offset)
    SELECT @id::text, coalesce(@stdout::bytea, ''), @stdout_offset::bigint, coalesce(@stderr::bytea, ''), @stderr_offset::bigint
    FROM run WHERE @has_output::boolean
), sandbox AS (
    UPDATE sandboxes s
    SET ending = @sandbox_ending::text, ended_at = @finished_at::timestamptz, warm = s.warm OR @warm::boolean,
        template_digest = coalesce(nullif(@template_digest::text, ''), s.template_digest), emulated = s.emulated OR @emulated::boolean
    WHERE s.tenant = @tenant::text AND s.id = (SELECT sandbox_id FROM run WHERE owns_sandbox) AND s.ended_at IS NULL
    RETURNING 1
), quota AS (
    UPDATE tenants SET live_sandboxes = live_sandboxes - 1
    WHERE tenants.name = @tenant::text AND EXISTS (SELECT 1 FROM sandbox)
), announced AS (
    INSERT INTO outbox (event)
    SELECT @run_event::bytea FROM run
    UNION ALL
    SELECT @sandbox_event::bytea FROM sandbox
)
SELECT EXISTS (SELECT 1 FROM run) AS first;

-- name: DeleteRun :execrows
-- DeleteRun forgets a run that its host refused to start.
DELETE FROM runs WHERE tenant = $1 AND id = $2 AND finished_at IS NULL;

-- name: GetRun :one
SELECT * FROM runs WHERE tenant = $1 AND id = $2;

-- name: GetOutput :one
SELECT * FROM outputs WHERE run_id = $1;

-- name: ListRuns :many
SELECT * FROM runs
WHERE tenant = @tenant AND id < @before AND (NOT @only_finished::boolean OR finished_at IS NOT NULL)
ORDER BY id DESC LIMIT @count;

-- name: ListUnfinishedRuns :many
-- ListUnfinishedRuns has an index of its own, so that it costs the same however many runs have finished.
SELECT * FROM runs
WHERE tenant = @tenant AND finished_at IS NULL AND id < @before
    AND (@task_id::text = '' OR task_id = @task_id::text) AND (@sandbox_id::text = '' OR sandbox_id = @sandbox_id::text)
ORDER BY id DESC LIMIT @count;

-- name: ListTaskRuns :many
-- The caller has checked that the task is its tenant's.
SELECT * FROM runs
WHERE task_id = @task_id AND id < @before AND (@sandbox_id::text = '' OR sandbox_id = @sandbox_id::text)
    AND (NOT @only_finished::boolean OR finished_at IS NOT NULL)
ORDER BY id DESC LIMIT @count;

-- name: UnfinishedRunsOfSandbox :many
SELECT * FROM runs WHERE tenant = $1 AND sandbox_id = $2 AND finished_at IS NULL;

-- name: AllUnfinishedRuns :many
SELECT tenant, id, sandbox_id, host_id, coalesce(moved_at, created_at)::timestamptz AS created_at FROM runs WHERE finished_at IS NULL AND host_id <> '';

-- name: PurgeOutputs :execrows
DELETE FROM outputs WHERE run_id = ANY (ARRAY(
    SELECT o.run_id FROM outputs o WHERE o.created_at < @before LIMIT 1000 FOR UPDATE SKIP LOCKED));

-- name: SandboxAttempts :many
-- The caller has checked that the task is its tenant's.
SELECT attempts FROM runs
WHERE task_id = @task_id AND sandbox_id = @sandbox_id AND attempts IS NOT NULL
ORDER BY id DESC LIMIT @count;
