-- A transaction that also locks a task, a sandbox or a tenant locks its volumes first, by name.

-- name: VolumeUse :one
SELECT count(*) AS volumes, coalesce(sum(size_mib), 0)::bigint AS mib FROM volumes WHERE tenant = $1;

-- name: InsertVolume :one
INSERT INTO volumes (tenant, name, id, owner_key_id, size_mib) VALUES (@tenant, @name, @id, @owner_key_id, @size_mib)
ON CONFLICT DO NOTHING
RETURNING *;

-- name: GetVolume :one
SELECT * FROM volumes WHERE tenant = $1 AND name = $2;

-- name: LockVolume :one
SELECT * FROM volumes WHERE tenant = $1 AND name = $2 FOR UPDATE;

-- name: ListVolumes :many
SELECT * FROM volumes WHERE tenant = @tenant AND name > @after ORDER BY name LIMIT @count;

-- name: DeleteVolume :exec
DELETE FROM volumes WHERE id = $1;

-- name: DeleteOrphanedVolumes :exec
DELETE FROM volumes v USING tenants n WHERE n.name = v.tenant AND n.deleted_at IS NOT NULL;

-- name: HoldVolume :exec
UPDATE volumes SET sandbox_id = @sandbox_id WHERE id = @id;

-- name: SetSandboxVolumes :exec
UPDATE sandboxes SET volumes = @volumes WHERE tenant = @tenant AND id = @id;

-- name: VolumesOfSandbox :many
SELECT * FROM volumes WHERE sandbox_id = @sandbox_id AND sandbox_id <> '' ORDER BY name;

-- name: EndedWriters :many
-- EndedWriters leaves a save that fails alone for a tenth of the time that it has been failing, up to 5 minutes.
SELECT s.* FROM sandboxes s
WHERE s.ended_at IS NOT NULL AND (s.tenant, s.id) IN (
    SELECT v.tenant, v.sandbox_id FROM volumes v
    WHERE v.sandbox_id <> '' AND (v.failing_since IS NULL OR now() - v.failed_at > least((now() - v.failing_since) / 10, interval '5 minutes')));

-- name: BeginVolumeSave :execrows
-- BeginVolumeSave does nothing while another save is under way, or once the sandbox is not the writer.
WITH begun AS (
    UPDATE volumes v SET draft_id = @draft_id::text, draft_until = now() + interval '10 seconds'
    WHERE v.id = @id::text AND v.sandbox_id = @sandbox_id::text AND (v.draft_id = '' OR v.draft_until < now())
    RETURNING v.tenant
)
INSERT INTO volume_contents (id, tenant, volume_id, key_store) SELECT @draft_id::text, begun.tenant, @id::text, @key_store::text FROM begun;

-- name: RenewVolumeSave :execrows
UPDATE volumes SET draft_until = now() + interval '10 seconds' WHERE id = $1 AND draft_id = $2;

-- name: AbandonVolumeSave :exec
UPDATE volumes SET draft_id = '' WHERE id = $1 AND draft_id = $2;

-- name: AbandonLapsedVolumeSaves :exec
UPDATE volumes SET draft_id = '' WHERE sandbox_id <> '' AND draft_id <> '' AND draft_until < now();

-- name: MarkVolume :one
-- MarkVolume gives a volume the labels and the askers of a task.
UPDATE volumes v SET
    labels = ARRAY(SELECT DISTINCT label COLLATE "C" FROM unnest(v.labels || t.labels) label ORDER BY 1),
    askers = ARRAY(SELECT DISTINCT asker COLLATE "C" FROM unnest(array_append(v.askers || t.co_askers, k.owner)) asker ORDER BY 1)
FROM tasks t JOIN keys k ON k.id = t.key_id COLLATE "C"
WHERE t.tenant = v.tenant AND t.id = @task_id::text AND v.id = @id::text AND v.draft_id = @draft_id::text
RETURNING v.id;

-- name: FinishVolumeSave :one
WITH sized AS (
    UPDATE volume_contents c SET size = @size::bigint WHERE c.id = @draft_id::text
)
UPDATE volumes v SET content_id = v.draft_id, draft_id = '', used_bytes = @used_bytes, saved_at = now(), message = '', failing_since = NULL,
    sandbox_id = CASE WHEN @last::boolean THEN '' ELSE v.sandbox_id END
WHERE v.id = @id AND v.draft_id = @draft_id::text
RETURNING v.*;

-- name: NoteVolumeFailure :one
UPDATE volumes SET message = @message, failing_since = coalesce(failing_since, now()), failed_at = now() WHERE id = @id AND sandbox_id = @sandbox_id
RETURNING (now() - failing_since > interval '24 hours')::boolean AS overdue;

-- name: FreeVolume :execrows
-- FreeVolume keeps an earlier message unless there is a new one.
UPDATE volumes SET sandbox_id = '', draft_id = '', failing_since = NULL, message = coalesce(nullif(@message::text, ''), message)
WHERE id = @id AND sandbox_id = @sandbox_id;

-- name: GetVolumeContent :one
SELECT * FROM volume_contents WHERE tenant = $1 AND id = $2;

-- name: GetStartingSandboxOnHost :one
SELECT * FROM sandboxes WHERE host_id = @host_id AND id = @id AND ended_at IS NULL AND NOT started;

-- name: UnneededVolumeContents :many
SELECT * FROM volume_contents c
WHERE NOT EXISTS (SELECT 1 FROM volumes v WHERE v.id = c.volume_id AND c.id IN (v.content_id, v.draft_id))
    AND NOT EXISTS (SELECT 1 FROM sandboxes s WHERE s.tenant = c.tenant AND s.ended_at IS NULL AND NOT s.started
        AND s.volumes @> jsonb_build_array(jsonb_build_object('content', c.id)))
ORDER BY random() LIMIT 256;

-- name: DeleteVolumeContent :exec
DELETE FROM volume_contents WHERE id = $1;
