-- name: InsertIdempotency :exec
INSERT INTO idempotency (token, fingerprint, object_id) VALUES ($1, $2, $3);

-- name: GetIdempotency :one
SELECT fingerprint, object_id FROM idempotency WHERE token = $1;

-- name: DeleteIdempotency :exec
DELETE FROM idempotency WHERE token = $1 AND object_id = $2;

-- name: PurgeIdempotency :execrows
DELETE FROM idempotency WHERE token = ANY (ARRAY(
    SELECT i.token FROM idempotency i WHERE i.created_at < @before LIMIT 1000 FOR UPDATE SKIP LOCKED));
