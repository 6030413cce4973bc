-- name: BeginPlainCall :one
-- BeginPlainCall records a call that may go ahead at once: its task exists, is its key's own, has no budget,
-- and nothing has stopped. Otherwise it does nothing. Events are joined from pieces, of which task_field
-- is all of a task's id but the id itself, and `unlabelled` is left out for a task with a label.
WITH task AS (
    SELECT t.id, t.labels, @about::bytea || @task_field::bytea || convert_to(t.id, 'UTF8') AS about
    FROM tasks t
    WHERE t.tenant = @tenant::text
        AND t.id = coalesce(nullif(@task_id::text, ''), (SELECT n.task_id FROM named_tasks n WHERE n.key_id = @key_id::text AND n.name = @name::text))
        AND t.key_id = @key_id::text AND t.stopped_at IS NULL AND t.budget = ''
        AND EXISTS (
            SELECT 1 FROM tenants WHERE tenants.name = @tenant::text AND tenants.deleted_at IS NULL AND tenants.stopped_at IS NULL
                AND @key_id::text <> ALL (tenants.stopped_keys) AND tenants.budget_state NOT IN ('refusing', 'stopped'))
), begun AS (
    INSERT INTO calls (tenant, id, key_id, task_id, summary, digest, about, verdict, lease_until)
    SELECT @tenant::text, @id::text, @key_id::text, task.id, CASE WHEN task.labels = '{}' THEN @summary::text ELSE @pack::text END,
        @digest::bytea, task.about, 'go', @lease_until::timestamptz
    FROM task
    ON CONFLICT DO NOTHING
    RETURNING 1
), announced AS (
    INSERT INTO outbox (event)
    SELECT task.about || @event::bytea || CASE WHEN task.labels = '{}' THEN @unlabelled::bytea ELSE ''::bytea END FROM task, begun
)
SELECT task.id, task.labels FROM task, begun;

-- name: InsertCall :exec
-- InsertCall does nothing for an id that is taken.
WITH begun AS (
    INSERT INTO calls (tenant, id, key_id, task_id, summary, digest, about, verdict, outcome, lease_until)
    VALUES (@tenant, @id, @key_id, @task_id, @summary, @digest, @about, '', @outcome, @lease_until)
    ON CONFLICT DO NOTHING
    RETURNING about
)
INSERT INTO outbox (event) SELECT begun.about || @event::bytea FROM begun;

-- name: GetCall :one
SELECT * FROM calls WHERE tenant = $1 AND id = $2;

-- name: GetCallWithTask :one
-- The subquery keeps a plan made on small tables from going through all of a tenant's tasks.
SELECT c.key_id, c.verdict, c.outcome, c.approval_id, sqlc.embed(t)
FROM calls c, tasks t
WHERE c.tenant = $1 AND c.id = $2 AND t.tenant = $1 AND t.id = (SELECT l.task_id FROM calls l WHERE l.tenant = $1 AND l.id = $2);

-- name: HoldCall :execrows
-- HoldCall renews a call that waits, and notes its approval before the grant is spent.
UPDATE calls
SET lease_until = @lease_until, approval_id = @approval_id::text,
    about = CASE WHEN approval_id = @approval_id::text THEN about ELSE about || @more::bytea END
WHERE tenant = @tenant AND id = @id AND outcome = '' AND verdict = '';

-- name: LetCallGo :execrows
UPDATE calls
SET verdict = 'go', lease_until = @lease_until, approval_id = @approval_id,
    risks = coalesce(@risks::text[], '{}'), host = @host, scopes = coalesce(@scopes::text[], '{}')
WHERE tenant = @tenant AND id = @id AND outcome = '' AND verdict IN ('', 'go');

-- name: RefuseCall :execrows
-- RefuseCall ends a call that has not gone ahead.
WITH ended AS (
    UPDATE calls c SET verdict = @verdict::text, reason = @reason::text, outcome = @outcome::text,
        approval_id = coalesce(nullif(@approval_id::text, ''), c.approval_id)
    WHERE c.tenant = @tenant::text AND c.id = @id::text AND c.outcome = '' AND c.verdict = ''
    RETURNING c.about
)
INSERT INTO outbox (event) SELECT ended.about || @event::bytea FROM ended;

-- name: KeepCall :exec
UPDATE calls SET lease_until = $3 WHERE tenant = $1 AND id = $2 AND outcome = '';

-- name: EndCall :one
-- EndCall ends a key's call, unless that key has ended it already, and returns its task's labels. Its commit
-- does not wait for the disk: the gate has the outcome of what was risky, and the sweep ends what a crash undoes.
WITH ended AS (
    UPDATE calls c SET outcome = @outcome::text, swept = false
    WHERE c.tenant = @tenant::text AND c.id = @id::text AND c.key_id = @key_id::text AND (c.outcome = '' OR c.swept)
    RETURNING c.about, c.task_id, c.verdict, c.approval_id
), announced AS (
    INSERT INTO outbox (event) SELECT ended.about || @event::bytea FROM ended
)
SELECT ended.task_id, ended.verdict, ended.approval_id,
    coalesce((SELECT t.labels FROM tasks t WHERE t.tenant = @tenant::text AND t.id = ended.task_id), '{}')::text[] AS labels
FROM ended WHERE ended.approval_id <> '' OR set_config('synchronous_commit', 'off', true) <> '';

-- name: LapsedCalls :many
SELECT tenant, id, verdict FROM calls WHERE outcome = '' AND lease_until < now() LIMIT 1000;

-- name: SweepCall :one
WITH ended AS (
    UPDATE calls c SET outcome = @outcome::text, swept = true
    WHERE c.tenant = @tenant::text AND c.id = @id::text AND c.verdict = @verdict::text AND c.outcome = '' AND c.lease_until < now()
    RETURNING c.about, c.task_id, c.approval_id
), announced AS (
    INSERT INTO outbox (event) SELECT ended.about || @event::bytea FROM ended
)
SELECT task_id, approval_id FROM ended;

-- name: ListTaskCalls :many
-- The caller has checked that the task is its tenant's. A call with an approval is listed by the gate.
SELECT id, summary, outcome, created_at FROM calls WHERE task_id = $1 AND approval_id = '' ORDER BY created_at DESC LIMIT $2;

-- name: PurgeCalls :execrows
DELETE FROM calls WHERE ctid = ANY (ARRAY(
    SELECT c.ctid FROM calls c WHERE c.created_at < @before AND c.outcome <> '' LIMIT 1000 FOR UPDATE SKIP LOCKED));

-- name: LockTaskNames :exec
SELECT pg_advisory_xact_lock('task_names'::regclass::oid::integer, hashtext(@key_id::text));

-- name: GetNamedTask :one
SELECT task_id FROM named_tasks WHERE key_id = $1 AND name = $2;

-- name: CountTaskNames :one
SELECT count(*) FROM task_names WHERE key_id = $1 AND name <> '';

-- name: ForgetIdleTaskNames :execrows
DELETE FROM task_names n
WHERE n.key_id = @key_id AND n.name <> '' AND n.created_at < @before
    AND NOT EXISTS (SELECT 1 FROM calls c WHERE c.task_id = n.task_id AND c.created_at >= @before);

-- name: NameTask :exec
INSERT INTO task_names (key_id, name, task_id) VALUES ($1, $2, $3)
ON CONFLICT (key_id, name) DO UPDATE SET task_id = excluded.task_id, created_at = now();
