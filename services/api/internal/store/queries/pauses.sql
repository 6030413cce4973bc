-- Each of these acts only on the turn that its caller read, so replicas may race freely.

-- name: BeginPause :one
UPDATE sandboxes SET phase = 'pausing', turn = turn + 1, turn_until = now() + interval '10 seconds'
WHERE tenant = $1 AND id = $2 AND turn = $3 AND phase = '' AND started AND ended_at IS NULL
RETURNING *;

-- name: RenewTurn :execrows
UPDATE sandboxes SET turn_until = now() + interval '10 seconds'
WHERE tenant = $1 AND id = $2 AND turn = $3 AND ended_at IS NULL;

-- name: UndoPause :one
UPDATE sandboxes SET phase = '', turn = turn + 1
WHERE tenant = $1 AND id = $2 AND turn = $3 AND phase = 'pausing' AND ended_at IS NULL
RETURNING *;

-- name: FinishPause :one
-- With a snapshot, the sandbox leaves its host.
UPDATE sandboxes SET phase = 'paused', paused_at = now(), paused_until = @paused_until::timestamptz, idle = @idle,
    pause_snapshot_id = @snapshot_id::text, last_host_id = host_id,
    host_id = CASE WHEN @snapshot_id::text = '' THEN host_id ELSE '' END
WHERE tenant = @tenant AND id = @id AND turn = @turn AND phase = 'pausing' AND ended_at IS NULL
RETURNING *;

-- name: KeepPaused :one
UPDATE sandboxes SET idle = false WHERE tenant = $1 AND id = $2 AND turn = $3 AND phase = 'paused' AND ended_at IS NULL
RETURNING *;

-- name: MoveRuns :exec
UPDATE runs SET host_id = @host_id, host_address = @host_address, moved_at = clock_timestamp()
WHERE tenant = @tenant AND sandbox_id = @sandbox_id AND finished_at IS NULL;

-- name: FreeQuota :exec
UPDATE tenants SET live_sandboxes = live_sandboxes - 1 WHERE name = $1;

-- name: TakeQuota :execrows
-- TakeQuota is that step of InsertSandbox.
UPDATE tenants SET live_sandboxes = live_sandboxes + 1
WHERE name = @tenant AND deleted_at IS NULL AND live_sandboxes < max_sandboxes AND stopped_at IS NULL
    AND @owner_key_id::text <> ALL (stopped_keys) AND budget_state NOT IN ('refusing', 'stopped');

-- name: Thaw :one
UPDATE sandboxes SET phase = '', turn = turn + 1, expires_at = expires_at + (now() - paused_at), paused_at = NULL, paused_until = NULL, idle = false
WHERE tenant = $1 AND id = $2 AND turn = $3 AND phase = 'paused' AND host_id <> '' AND ended_at IS NULL
RETURNING *;

-- name: BeginResume :one
UPDATE sandboxes SET phase = 'resuming', turn = turn + 1, turn_until = now() + interval '10 seconds',
    host_id = @host_id, host_address = @host_address, moved_at = now()
WHERE tenant = @tenant AND id = @id AND turn = @turn AND phase = 'paused' AND host_id = '' AND ended_at IS NULL
RETURNING *;

-- name: UndoResume :execrows
UPDATE sandboxes SET phase = 'paused', turn = turn + 1, host_id = ''
WHERE tenant = $1 AND id = $2 AND turn = $3 AND phase = 'resuming' AND ended_at IS NULL;

-- name: FinishResume :execrows
UPDATE sandboxes SET phase = '', expires_at = @expires_at, paused_at = NULL, paused_until = NULL, idle = false, pause_snapshot_id = '',
    emulated = emulated OR @emulated::boolean, moved_at = @moved_at::timestamptz
WHERE tenant = @tenant AND id = @id AND turn = @turn AND phase = 'resuming' AND ended_at IS NULL;

-- name: StalledTurns :many
SELECT * FROM sandboxes WHERE ended_at IS NULL AND phase IN ('pausing', 'resuming') AND turn_until < now();

-- name: StoredSandboxesToEnd :many
-- Of those that are paused on no host: the overdue, and the doomed as in AllLiveSandboxes.
SELECT sqlc.embed(s), (s.paused_until <= now())::boolean AS expired FROM sandboxes s
WHERE s.ended_at IS NULL AND s.host_id = '' AND (s.paused_until <= now()
    OR EXISTS (SELECT 1 FROM tasks t WHERE t.tenant = s.tenant AND t.id = s.task_id AND t.stopped_at IS NOT NULL LIMIT 1 OFFSET 0)
    OR EXISTS (SELECT 1 FROM tenants n WHERE n.name = s.tenant
        AND (n.deleted_at IS NOT NULL OR n.stopped_at IS NOT NULL OR n.budget_state = 'stopped' OR s.owner_key_id = ANY (n.stopped_keys))))
LIMIT 256;

-- name: OrphanedRuns :many
-- OrphanedRuns are on no host, and their sandboxes have ended.
SELECT * FROM runs r WHERE r.finished_at IS NULL AND r.host_id = ''
    AND EXISTS (SELECT 1 FROM sandboxes s WHERE s.tenant = r.tenant AND s.id = r.sandbox_id AND s.ended_at IS NOT NULL OFFSET 0)
LIMIT 256;
