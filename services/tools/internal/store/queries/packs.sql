-- name: LockTenant :exec
-- LockTenant puts a tenant's changes in a row, until the transaction ends.
SELECT pg_advisory_xact_lock(hashtextextended(@tenant::text, 0));

-- name: AnnouncePacks :exec
-- AnnouncePacks tells every replica, at the commit, that a tenant's packs have changed.
SELECT pg_notify('packs', @tenant::text);

-- name: ListPacks :many
-- ListPacks leaves out the files of the versions that the caller has already.
SELECT name, newest_digest, approved_digest, approval,
    (CASE WHEN newest_digest = ANY(@known::text[]) THEN '' ELSE newest_files END)::bytea AS newest_files,
    (CASE WHEN approved_digest = ANY(@known::text[]) THEN '' ELSE approved_files END)::bytea AS approved_files
FROM packs WHERE tenant = @tenant;

-- name: AddPack :exec
INSERT INTO packs (tenant, name, tool_name, newest_digest, newest_files) VALUES ($1, $2, $3, $4, $5)
ON CONFLICT (tenant, name) DO UPDATE SET newest_digest = $4, newest_files = $5;

-- name: SetPackApproval :exec
INSERT INTO packs (tenant, name, tool_name, approved_digest, approved_files, approval) VALUES ($1, $2, $3, $4, $5, $6)
ON CONFLICT (tenant, name) DO UPDATE SET approved_digest = $4, approved_files = $5, approval = $6;

-- name: DeletePack :exec
DELETE FROM packs WHERE tenant = $1 AND tool_name = $2;

-- name: DeleteTenantPacks :exec
DELETE FROM packs WHERE tenant = $1;
