-- name: InsertTask :one
INSERT INTO tasks (tenant, id, key_id, name, policy, co_askers, for_calls, created_at)
VALUES ($1, $2, $3, $4, $5, coalesce(@co_askers::text[], '{}'), @for_calls::boolean, now())
RETURNING *;

-- name: GetTask :one
SELECT * FROM tasks WHERE tenant = $1 AND id = $2;

-- name: GetTaskLabels :one
SELECT labels FROM tasks WHERE tenant = $1 AND id = $2;

-- name: LabelsOfTasks :many
SELECT id, labels FROM tasks WHERE tenant = @tenant AND id = ANY (@ids::text[]);

-- name: ListTasks :many
SELECT * FROM tasks WHERE tenant = @tenant AND id < @before ORDER BY id DESC LIMIT @count;

-- name: StopTask :execrows
UPDATE tasks SET stopped_at = now() WHERE tenant = $1 AND id = $2 AND stopped_at IS NULL;

-- name: LockTask :one
SELECT * FROM tasks WHERE tenant = $1 AND id = $2 FOR NO KEY UPDATE;

-- name: SetTaskLabels :exec
UPDATE tasks SET labels = $3 WHERE tenant = $1 AND id = $2;

-- name: SetTaskPolicy :one
UPDATE tasks SET policy = $3 WHERE tenant = $1 AND id = $2 AND stopped_at IS NULL RETURNING *;
