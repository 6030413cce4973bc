-- name: GetIntent :one
SELECT intent FROM contents WHERE id = $1;

-- name: GetBody :one
SELECT substr(body, sqlc.arg(skip)::integer + 1, sqlc.arg(most)::integer)::bytea AS piece, length(body)::bigint AS kept FROM contents WHERE id = @id;

-- name: GetReply :one
SELECT reply FROM contents WHERE id = $1 AND reply IS NOT NULL;

-- name: SetReply :exec
UPDATE contents SET reply = $2 WHERE id = $1;

-- name: TrimBodies :exec
-- TrimBodies keeps only the start of the large bodies that no approver needs any more.
WITH decided AS (
    UPDATE approvals SET held_bytes = 0
    WHERE (tenant, id) IN (SELECT a.tenant, a.id FROM approvals a WHERE a.held_bytes > 0 AND a.state <> 'pending' FOR UPDATE SKIP LOCKED)
    RETURNING id
)
UPDATE contents SET body = substr(body, 1, sqlc.arg(most)::integer) WHERE contents.id = ANY (ARRAY(SELECT decided.id FROM decided));

-- name: PurgeContents :one
-- PurgeContents also forgets the reads and the covered requests that no repeat can ask for.
WITH purged AS (
    DELETE FROM contents WHERE contents.id = ANY (ARRAY(
        SELECT c.id FROM contents c WHERE c.created_at < @before LIMIT 1000 FOR UPDATE SKIP LOCKED))
    RETURNING tenant, id
), forgotten AS (
    DELETE FROM approvals a USING purged WHERE a.tenant = purged.tenant AND a.id = purged.id AND a.slot IS NULL
        AND (a.parent_id <> '' OR a.kind IN ('request', 'call') AND NOT a.is_write)
)
SELECT count(*) FROM purged;
