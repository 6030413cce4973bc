-- name: TenantsToErase :many
SELECT t.name, t.deleted_at::timestamptz AS deleted_at, (e.tools_at IS NOT NULL)::boolean AS gone_from_tools
FROM tenants t LEFT JOIN erasures e ON e.tenant = t.name
WHERE t.deleted_at IS NOT NULL AND (e.finished_at IS NULL OR e.finished_at > @finished_since::timestamptz);

-- name: TenantsForToolsToErase :many
-- TenantsForToolsToErase names a tenant again for a day, since a call that was admitted before the deletion may store something later.
SELECT t.name FROM tenants t LEFT JOIN erasures e ON e.tenant = t.name
WHERE t.deleted_at IS NOT NULL
    AND (e.tools_at IS NULL OR e.tools_at < least(t.deleted_at + interval '1 day', now() - interval '10 minutes'))
ORDER BY random() LIMIT 100;

-- name: NoteErasedByTools :exec
INSERT INTO erasures (tenant, tools_at)
SELECT t.name, now() FROM tenants t WHERE t.name = ANY (@tenants::text[]) AND t.deleted_at IS NOT NULL
ON CONFLICT (tenant) DO UPDATE SET tools_at = excluded.tools_at;

-- name: FinishErasure :exec
WITH finished AS (
    INSERT INTO erasures AS e (tenant, finished_at) VALUES (@tenant, now())
    ON CONFLICT (tenant) DO UPDATE SET finished_at = excluded.finished_at WHERE e.finished_at IS NULL
    RETURNING 1
)
INSERT INTO outbox (event) SELECT @event::bytea FROM finished;

-- name: BlankTenant :exec
-- BlankTenant leaves what keeps the name taken, and the names of the keys for invoices.
WITH blanked AS (
    UPDATE keys k SET ceiling = NULL, owner = '', cleared = '{}', member_id = '' WHERE k.tenant = $1 AND k.revoked_at IS NOT NULL AND k.owner <> ''
)
UPDATE tenants t SET ceiling = '', rego = '', redact_patterns = '' WHERE t.name = $1 AND t.deleted_at IS NOT NULL;
