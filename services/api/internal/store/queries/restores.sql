-- These run on a database that was restored, while no replica does.

-- name: DenyWaitingExecutions :exec
UPDATE executions SET state = 'denied', message = @message, request = '' WHERE state = 'waiting';

-- name: CancelOwedResumes :exec
UPDATE departures SET state = 'let_go' WHERE state IN ('moving', 'parked');

-- name: OutnumberLaterChanges :exec
-- Hosts and the ledger may know of turns and revisions from after the backup. The clock's milliseconds lie beyond them all.
WITH beyond AS (SELECT (extract(epoch FROM now()) * 1000)::bigint AS number),
    retold AS (UPDATE cordons SET revision = greatest(revision, beyond.number) FROM beyond)
UPDATE sandboxes SET turn = greatest(turn, beyond.number) FROM beyond WHERE ended_at IS NULL;

-- name: EndEverySession :exec
WITH passes AS (DELETE FROM session_passes)
DELETE FROM sessions;

-- name: VolumesOfEndedWriters :many
SELECT sqlc.embed(v), sqlc.embed(s) FROM volumes v JOIN sandboxes s ON s.tenant = v.tenant AND s.id = v.sandbox_id WHERE s.ended_at IS NOT NULL;

-- name: AbandonUploads :exec
WITH uploads AS (UPDATE artifacts SET expires_at = now() WHERE state = 'uploading'),
    layer AS (UPDATE layers SET used_at = 'epoch' WHERE digest = ''),
    snapshot AS (UPDATE snapshots SET state = 'dropped' WHERE state = 'writing')
UPDATE volumes SET draft_id = '' WHERE draft_id <> '';

-- name: ArtifactsWithObjects :many
SELECT tenant, id, state, published_as FROM artifacts WHERE state IN ('staged', 'publishing', 'promoted');

-- name: SnapshotsWithObjects :many
SELECT tenant, id FROM snapshots WHERE state = 'ready';

-- name: VolumeContentsWithObjects :many
SELECT tenant, content_id FROM volumes WHERE content_id <> '';

-- name: LayersWithObjects :many
SELECT tenant, id FROM layers WHERE digest <> '';

-- name: ForgetHostTokens :exec
DELETE FROM host_tokens;

-- name: OutlastRenewals :exec
-- OutlastRenewals covers the certificates that hosts got after the backup. If a join
-- ended before its certificate, the host would be shut out, and NATS would forget its removal too soon.
UPDATE joins SET expires_at = greatest(expires_at, now() + make_interval(secs => @seconds::float8)) WHERE removed_at IS NULL;
