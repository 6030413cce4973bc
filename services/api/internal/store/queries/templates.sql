-- name: BeginLayer :exec
INSERT INTO layers (id, tenant) VALUES ($1, $2);

-- name: FinishLayer :one
UPDATE layers SET digest = $2, stored = $3, unpacked = $4, entries = $5, used_at = now() WHERE id = $1 RETURNING *;

-- name: AbandonLayer :exec
UPDATE layers SET used_at = 'epoch' WHERE id = $1 AND digest = '';

-- name: UseLayer :one
UPDATE layers SET used_at = now() WHERE tenant = $1 AND digest = $2 AND digest <> '' RETURNING *;

-- name: MeasureLayers :one
SELECT count(*) FILTER (WHERE digest <> '') AS count,
    count(*) FILTER (WHERE digest = '' AND used_at > @uploads_since) AS uploads,
    coalesce(sum(stored) FILTER (WHERE digest <> ''), 0)::bigint AS bytes
FROM layers WHERE tenant = @tenant;

-- DropLayers marks for erasure those that no template holds, and that are old or listed.
-- name: DropLayers :exec
UPDATE layers l SET digest = '', used_at = 'epoch'
WHERE l.tenant = @tenant AND l.digest <> '' AND (l.used_at < @before OR l.digest = ANY (@digests::text[]))
    AND l.digest NOT IN (SELECT unnest(t.layers) FROM templates t WHERE t.tenant = @tenant);

-- name: LayersToErase :many
SELECT id, tenant FROM layers WHERE digest = '' AND used_at < $1 LIMIT 256;

-- name: DeleteLayer :exec
DELETE FROM layers WHERE id = $1;

-- name: TenantsWithLayers :many
SELECT DISTINCT tenant FROM layers WHERE digest <> '';

-- name: PutTemplate :exec
INSERT INTO templates (digest, tenant, manifest, layers) VALUES ($1, $2, $3, $4) ON CONFLICT (digest) DO UPDATE SET used_at = now();

-- GetManifest also puts off the expiry of a template without a name, at the cost of one write a minute.
-- name: GetManifest :one
WITH used AS (
    UPDATE templates u SET used_at = now() WHERE u.tenant = $1 AND u.digest = $2 AND u.used_at < now() - interval '1 minute'
)
SELECT t.manifest FROM templates t WHERE t.tenant = $1 AND t.digest = $2;

-- name: GetTemplateForHost :one
SELECT t.* FROM templates t
WHERE t.digest = @digest AND EXISTS (SELECT FROM sandboxes s WHERE s.tenant = t.tenant AND s.ended_at IS NULL AND s.host_id = @host_id);

-- DropTemplates deletes those that nothing names or needs, and that are old or the one given. It returns their layers.
-- name: DropTemplates :many
DELETE FROM templates t
WHERE t.tenant = @tenant AND (t.used_at < @before OR t.digest = @digest)
    AND NOT EXISTS (SELECT FROM template_names n WHERE n.digest = t.digest)
    AND NOT EXISTS (SELECT FROM sandboxes s WHERE s.tenant = t.tenant AND s.ended_at IS NULL AND s.template_digest = t.digest)
    AND NOT EXISTS (SELECT FROM snapshots p WHERE p.tenant = t.tenant AND p.template_digest = t.digest)
RETURNING t.layers;

-- name: PutTemplateName :exec
WITH former AS (
    UPDATE templates SET used_at = now() WHERE digest = (SELECT n.digest FROM template_names n WHERE n.tenant = $1 AND n.name = $2)
)
INSERT INTO template_names (tenant, name, digest, created_at) VALUES ($1, $2, $3, $4)
ON CONFLICT (tenant, name) DO UPDATE SET digest = excluded.digest, created_at = excluded.created_at;

-- name: CountOtherTemplateNames :one
SELECT count(*) FROM template_names WHERE tenant = $1 AND name <> $2;

-- name: GetNamedTemplate :one
SELECT n.name, n.digest, n.created_at, t.manifest FROM template_names n JOIN templates t USING (digest) WHERE n.tenant = $1 AND n.name = $2;

-- name: ListNamedTemplates :many
SELECT n.name, n.digest, n.created_at, t.manifest FROM template_names n JOIN templates t USING (digest) WHERE n.tenant = $1;

-- name: DeleteTemplateName :one
DELETE FROM template_names WHERE tenant = $1 AND name = $2 RETURNING digest;

-- name: DeleteTenantTemplates :exec
WITH names AS (DELETE FROM template_names n WHERE n.tenant = $1),
    marked AS (UPDATE layers l SET digest = '', used_at = 'epoch' WHERE l.tenant = $1 AND l.digest <> '')
DELETE FROM templates t WHERE t.tenant = $1;

-- name: UseStep :one
UPDATE layers l SET used_at = now() FROM template_steps s
WHERE s.tenant = $1 AND s.key = $2 AND l.id = s.layer_id AND l.digest <> '' RETURNING l.*;

-- name: PutStep :exec
INSERT INTO template_steps (tenant, key, layer_id) VALUES ($1, $2, $3) ON CONFLICT (tenant, key) DO UPDATE SET layer_id = excluded.layer_id;

-- name: FindDeletedTemplates :many
SELECT asked::text FROM unnest(@digests::text[]) asked WHERE NOT EXISTS (SELECT FROM templates t WHERE t.digest = asked COLLATE "C");
