-- name: InsertEvent :exec
INSERT INTO outbox (event) VALUES ($1);

-- name: LockOutbox :exec
-- LockOutbox lets one replica relay at a time, which keeps events in order.
SELECT pg_advisory_xact_lock('outbox'::regclass::oid::bigint);

-- name: OldestEvents :many
SELECT * FROM outbox ORDER BY position LIMIT @count;

-- name: DeleteEvents :exec
DELETE FROM outbox WHERE position = ANY (@positions::bigint[]);
