-- name: InsertLease :exec
INSERT INTO secret_leases (id, tenant, sandbox_id, name, secret_version, vault_lease_id, login, renew_at, expires_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9);

-- name: GetCurrentLease :one
SELECT * FROM secret_leases WHERE sandbox_id = $1 AND secret_version = $2 AND state = 'current';

-- name: SetLeaseState :exec
UPDATE secret_leases SET state = $2 WHERE id = $1;

-- name: ListLeasesToRenew :many
SELECT * FROM secret_leases WHERE login = $1 AND state = 'current' AND renew_at <= now() ORDER BY random() LIMIT 200;

-- name: ExtendLease :exec
UPDATE secret_leases SET renew_at = $2, expires_at = $3 WHERE id = $1;

-- name: ListLeasesToRevoke :many
SELECT * FROM secret_leases l
WHERE CASE WHEN l.state = 'new' THEN l.created_at < now() - interval '1 minute' ELSE
    l.state = 'replaced' OR l.expires_at <= now()
    OR NOT EXISTS (SELECT FROM sandboxes s WHERE s.tenant = l.tenant AND s.id = l.sandbox_id AND s.ended_at IS NULL AND s.host_id <> '')
    OR NOT EXISTS (SELECT FROM secrets s WHERE s.tenant = l.tenant AND s.name = l.name AND s.version = l.secret_version)
    END
ORDER BY random() LIMIT 200;

-- name: DeleteLease :exec
DELETE FROM secret_leases WHERE id = $1;

-- name: CountNewLeases :one
SELECT count(*) FROM secret_leases WHERE sandbox_id = $1 AND secret_version = $2 AND state = 'new';
