-- name: GetTaskSubject :one
-- GetTaskSubject reads, in one snapshot, all that the gate is told of a task.
SELECT t.id, t.key_id, t.policy, t.labels, t.co_askers, t.for_calls, k.owner, n.key_writes_per_hour, (CASE
    WHEN n.stopped_at IS NOT NULL OR n.deleted_at IS NOT NULL THEN 'tenant ' || n.name || ' has been stopped'
    WHEN n.budget_state = 'stopped' THEN 'tenant ' || n.name || ' has spent its budget'
    WHEN t.budget_state = 'stopped' THEN 'task ' || t.id || ' has spent its budget'
    WHEN k.revoked_at IS NOT NULL THEN 'key ' || k.id || ' has been revoked'
    WHEN k.stopped_at IS NOT NULL THEN 'key ' || k.id || ' has been stopped'
    WHEN t.stopped_at IS NOT NULL THEN 'task ' || t.id || ' has been stopped'
    ELSE '' END)::text AS stopped
FROM (SELECT * FROM tasks WHERE tasks.tenant = @tenant AND tasks.id = @task_id OFFSET 0) t
JOIN tenants n ON n.name = t.tenant
JOIN keys k ON k.id = t.key_id COLLATE "C";

-- name: GetHostSandbox :one
-- The host that a pause took a sandbox from may still settle what was under way.
SELECT task_id, (ended_at IS NULL AND host_id = $3)::boolean AS live, call_id, call_approval_id, call_policy FROM sandboxes
WHERE tenant = $1 AND id = $2 AND $3 <> '' AND (host_id = $3 OR last_host_id = $3);

-- name: AddCoAsker :exec
UPDATE tasks SET co_askers = array_append(co_askers, @owner::text) WHERE tenant = @tenant AND id = @task_id AND @owner::text <> ALL (co_askers);
