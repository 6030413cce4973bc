-- name: LockMembers :exec
-- LockMembers orders sign-ins and the changes of groups and members, which may each span tenants.
SELECT pg_advisory_xact_lock('members'::regclass::oid::integer, 0);

-- name: PutGroup :one
INSERT INTO member_groups (tenant, name, role, cleared) VALUES ($1, $2, $3, $4)
ON CONFLICT (tenant, name) DO UPDATE SET role = excluded.role, cleared = excluded.cleared, updated_at = now()
RETURNING *;

-- name: DeleteGroup :exec
DELETE FROM member_groups WHERE tenant = $1 AND name = $2;

-- name: ListGroups :many
SELECT * FROM member_groups WHERE tenant = $1 ORDER BY name;

-- name: ListGroupsNamed :many
SELECT member_groups.* FROM member_groups JOIN tenants ON tenants.name = member_groups.tenant
WHERE member_groups.name = ANY(@names::text[]) AND tenants.deleted_at IS NULL
ORDER BY member_groups.tenant, member_groups.name;

-- name: PutMember :one
INSERT INTO members (tenant, id, issuer, subject, owner, name, groups, role, key_id, signed_in_at, blocked_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11)
ON CONFLICT (tenant, id) DO UPDATE SET name = excluded.name, groups = excluded.groups, role = excluded.role,
    key_id = excluded.key_id, signed_in_at = excluded.signed_in_at, blocked_at = excluded.blocked_at
RETURNING *;

-- name: GetMember :one
SELECT * FROM members WHERE tenant = $1 AND id = $2;

-- name: ListMembers :many
SELECT * FROM members WHERE tenant = @tenant AND id < @before ORDER BY id DESC LIMIT @count;

-- name: ListMemberships :many
SELECT * FROM members WHERE issuer = $1 AND subject = $2;

-- name: ListGroupMembers :many
SELECT * FROM members WHERE tenant = @tenant AND @name::text = ANY(groups);

-- name: ListOperatorMembers :many
SELECT members.* FROM members JOIN keys ON keys.id = members.key_id WHERE keys.operator AND keys.revoked_at IS NULL;

-- name: UpdateMemberKey :exec
UPDATE keys SET role = $2, operator = $3, cleared = $4 WHERE id = $1 AND member_id <> '';

-- name: DeleteTenantMembers :exec
WITH groups AS (DELETE FROM member_groups WHERE member_groups.tenant = $1)
DELETE FROM members WHERE members.tenant = $1;
