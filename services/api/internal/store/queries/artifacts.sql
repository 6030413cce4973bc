-- name: BeginArtifact :one
INSERT INTO artifacts (tenant, id, task_id, owner_key_id, sandbox_id, run_id, source, path, stream_offset, expires_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10)
RETURNING *;

-- name: CountUploads :one
SELECT count(*) FROM artifacts WHERE tenant = $1 AND source = $2 AND state = 'uploading';

-- name: RenewUpload :exec
UPDATE artifacts SET expires_at = $3 WHERE tenant = $1 AND id = $2 AND state = 'uploading';

-- name: OldestUpload :one
-- OldestUpload returns when the oldest upload that is under way began, or else now.
SELECT coalesce(min(created_at), now())::timestamptz FROM artifacts WHERE state = 'uploading';

-- name: StagedDownloads :many
-- StagedDownloads returns the staged copies of a sandbox's file or folder that have all their task's labels.
SELECT a.* FROM artifacts a JOIN tasks t ON t.tenant = a.tenant AND t.id = a.task_id
WHERE a.sandbox_id = $1 AND a.source = $2 AND a.path = $3 AND a.source IN ('file', 'folder') AND a.state = 'staged'
    AND a.expires_at > now() AND a.labels @> t.labels;

-- name: StageArtifact :one
UPDATE artifacts a
SET state = 'staged', size = @size, sha256 = @sha256, expires_at = @expires_at, labels = t.labels
FROM tasks t
WHERE a.tenant = @tenant AND a.id = @id AND a.state = 'uploading' AND t.tenant = a.tenant AND t.id = a.task_id
RETURNING a.*;

-- name: MeasureArtifacts :one
SELECT count(*) AS count, coalesce(sum(size), 0)::bigint AS bytes
FROM artifacts WHERE tenant = $1 AND state IN ('staged', 'publishing');

-- name: GetArtifact :one
SELECT * FROM artifacts WHERE tenant = $1 AND id = $2 AND sha256 <> '';

-- name: GetRunArtifact :one
SELECT * FROM artifacts WHERE run_id = $1 AND source = $2 AND path = $3 AND run_id <> '' AND sha256 <> '';

-- name: RunArtifacts :many
SELECT * FROM artifacts WHERE tenant = $1 AND run_id = $2 AND run_id <> '' AND sha256 <> '' ORDER BY id;

-- name: LatestOutputs :many
-- LatestOutputs returns what was last staged from each of these paths of a sandbox.
SELECT DISTINCT ON (path) * FROM artifacts
WHERE sandbox_id = @sandbox_id AND path = ANY (@paths::text[]) AND source = 'outputs' AND sha256 <> ''
ORDER BY path DESC, id DESC;

-- name: ListArtifacts :many
SELECT * FROM artifacts
WHERE tenant = @tenant AND id < @before AND state = ANY (@states::text[])
    AND @owner_key_id::text IN ('', owner_key_id)
ORDER BY id DESC LIMIT @count;

-- name: ListTaskArtifacts :many
SELECT * FROM artifacts
WHERE task_id = @task_id AND tenant = @tenant AND id < @before AND state = ANY (@states::text[])
    AND @owner_key_id::text IN ('', owner_key_id) AND @run_id::text IN ('', run_id)
ORDER BY id DESC LIMIT @count;

-- name: SetArtifactApproval :one
UPDATE artifacts SET approval_id = @approval_id
WHERE tenant = @tenant AND id = @id AND state = 'staged'
RETURNING *;

-- name: ClearArtifactApproval :exec
UPDATE artifacts SET approval_id = '' WHERE tenant = $1 AND id = $2 AND approval_id = $3 AND state = 'staged';

-- name: BeginPublishing :execrows
UPDATE artifacts SET state = 'publishing', approval_id = @approval_id, published_as = @published_as
WHERE tenant = @tenant AND id = @id AND state = 'staged' AND expires_at > now();

-- name: MoveArtifact :one
-- MoveArtifact returns no row if the artifact has left the state that the caller knows.
UPDATE artifacts SET state = @state::text, in_staging = true, promoted_at = CASE WHEN @state::text = 'promoted' THEN now() END
WHERE tenant = @tenant AND id = @id AND state = @was
RETURNING *;

-- name: WaitingArtifacts :many
SELECT tenant, id FROM artifacts WHERE state IN ('staged', 'publishing') AND approval_id <> '';

-- name: OverdueArtifacts :many
SELECT * FROM artifacts WHERE state IN ('uploading', 'staged') AND expires_at <= now() LIMIT @count;

-- name: DeletedTenantsArtifacts :many
-- One that is being published gets there first, so that its copy is not written after it was erased.
SELECT * FROM artifacts
WHERE state IN ('staged', 'promoted') AND (state = 'staged' OR NOT in_staging) AND tenant = ANY (ARRAY(SELECT t.name FROM tenants t WHERE t.deleted_at IS NOT NULL))
LIMIT @count;

-- name: ArtifactsToErase :many
SELECT * FROM artifacts
WHERE in_staging AND state IN ('promoted', 'rejected', 'expired', 'abandoned') AND id > @after
ORDER BY id LIMIT @count;

-- name: MarkArtifactErased :exec
WITH forgotten AS (
    DELETE FROM artifacts d WHERE d.tenant = $1 AND d.id = $2 AND d.state = 'abandoned'
)
UPDATE artifacts a SET in_staging = false WHERE a.tenant = $1 AND a.id = $2 AND a.state <> 'abandoned';
