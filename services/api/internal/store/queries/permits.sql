-- name: GetPermit :one
-- GetPermit reads, in one snapshot, all that decides what a live sandbox may
-- reach. It searches the index of live sandboxes, by their host and their
-- id. OFFSET 0 keeps a plan made on small tables from starting with the tasks.
SELECT s.tenant, s.task_id, s.trust, (CASE s.call_id WHEN '' THEN t.policy ELSE s.call_policy END)::text AS policy, t.policy AS task_policy,
    t.labels, n.ceiling AS tenant_ceiling, n.rego, k.ceiling
FROM sandboxes s
JOIN LATERAL (
    SELECT policy, labels, key_id FROM tasks WHERE tenant = s.tenant AND id = s.task_id AND stopped_at IS NULL OFFSET 0
) t ON true
JOIN tenants n ON n.name = s.tenant
JOIN keys k ON k.id = t.key_id COLLATE "C"
WHERE s.id = @sandbox_id AND s.host_id = @host_id AND s.host_id <> '' AND s.ended_at IS NULL AND n.deleted_at IS NULL
    AND n.stopped_at IS NULL AND n.budget_state <> 'stopped' AND k.stopped_at IS NULL;

-- name: HostsOfTenant :many
SELECT DISTINCT host_id, host_address FROM sandboxes WHERE tenant = $1 AND ended_at IS NULL AND host_id <> '';

-- name: HostsOfTask :many
SELECT DISTINCT host_id, host_address FROM sandboxes WHERE tenant = $1 AND task_id = $2 AND ended_at IS NULL AND host_id <> '';

-- name: TrustsOfTask :many
-- A call's sandbox is not under the task's policy.
SELECT DISTINCT trust FROM sandboxes WHERE tenant = $1 AND task_id = $2 AND ended_at IS NULL AND call_id = '';

-- name: LastTrustOfTask :many
SELECT trust FROM sandboxes WHERE tenant = $1 AND task_id = $2 AND call_id = '' ORDER BY id DESC LIMIT 1;

-- name: GetTaskBounds :one
-- GetTaskBounds reads, in one snapshot, all that decides what the tool layer may send for a task.
SELECT t.labels, n.ceiling AS tenant_ceiling, n.rego, k.ceiling
FROM (SELECT * FROM tasks WHERE tasks.tenant = @tenant AND tasks.id = @task_id OFFSET 0) t
JOIN tenants n ON n.name = t.tenant
JOIN keys k ON k.id = t.key_id COLLATE "C";
