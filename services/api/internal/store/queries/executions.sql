-- name: InsertExecution :exec
INSERT INTO executions (tenant, sandbox_id, run_id, task_id, key_id, owner_key_id, isolation, command, risks, request, streamed, digest, settings, created_at)
VALUES (@tenant, @sandbox_id, @run_id, @task_id, @key_id, @owner_key_id, @isolation, coalesce(@command::text[], '{}'), @risks, @request, @streamed, @digest, @settings, @created_at);

-- name: SetExecutionApproval :exec
UPDATE executions SET approval_id = $3 WHERE tenant = $1 AND sandbox_id = $2;

-- name: ForgetExecution :exec
-- ForgetExecution undoes one that the gate did not take, with its idempotency record and the task that was made for it.
WITH execution AS (
    DELETE FROM executions e WHERE e.tenant = @tenant AND e.sandbox_id = @sandbox_id RETURNING e.task_id
), task AS (
    DELETE FROM tasks t WHERE @new_task::boolean AND t.tenant = @tenant AND t.id = (SELECT task_id FROM execution)
)
DELETE FROM idempotency WHERE token = @token::bytea;

-- name: GetExecution :one
-- GetExecution leaves out the request, which is large.
SELECT tenant, sandbox_id, run_id, task_id, key_id, owner_key_id, isolation, command, risks, streamed, digest, approval_id, state, message, settings, created_at
FROM executions WHERE tenant = $1 AND sandbox_id = $2;

-- name: SandboxOfExecution :one
SELECT sandbox_id FROM executions WHERE tenant = $1 AND run_id = $2;

-- name: GetExecutionRequest :one
SELECT request FROM executions WHERE tenant = $1 AND sandbox_id = $2 AND state = 'waiting';

-- name: AllWaitingExecutions :many
SELECT tenant, sandbox_id FROM executions WHERE state = 'waiting';

-- name: MoveExecution :execrows
UPDATE executions SET state = @state, message = @message, request = ''
WHERE tenant = @tenant AND sandbox_id = @sandbox_id AND state = @was;

-- name: CountWaitingExecutions :one
SELECT count(*) FILTER (WHERE key_id = @key_id) AS of_key, count(*) AS of_tenant, coalesce(sum(octet_length(request)), 0)::bigint AS bytes
FROM executions WHERE tenant = @tenant AND state = 'waiting';
