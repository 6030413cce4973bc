-- name: ListCordons :many
SELECT * FROM cordons WHERE host_id = ANY (@host_ids::text[]);

-- name: ListOtherCordons :many
SELECT * FROM cordons WHERE cordoned_at IS NOT NULL AND host_id <> ALL (@host_ids::text[]) ORDER BY cordoned_at DESC LIMIT 100;

-- name: ListCordonsToTend :many
-- ListCordonsToTend has the rows of some hosts, and of any other that owes a sandbox a resume.
SELECT sqlc.embed(c), (o.host_id IS NOT NULL)::boolean AS owes
FROM cordons c LEFT JOIN (SELECT DISTINCT d.host_id FROM departures d WHERE d.state IN ('moving', 'parked')) o ON o.host_id = c.host_id
WHERE c.host_id = ANY (@host_ids::text[]) OR o.host_id IS NOT NULL;

-- name: GetCordon :one
SELECT * FROM cordons WHERE host_id = $1;

-- name: LockCordon :one
-- LockCordon makes the row if it is missing, and also reads the clock that deadlines go by.
INSERT INTO cordons (host_id) VALUES ($1) ON CONFLICT (host_id) DO UPDATE SET host_id = excluded.host_id
RETURNING sqlc.embed(cordons), clock_timestamp()::timestamptz AS now;

-- name: UpdateCordon :exec
UPDATE cordons SET revision = $2, cordoned_at = $3, comment = $4, key_tenant = $5, key_id = $6, drain_started_at = $7, deadline = $8, drained_at = $9,
    drain_size = $10
WHERE host_id = $1;

-- name: CountResidents :one
SELECT count(*) FROM sandboxes WHERE ended_at IS NULL AND host_id = $1;

-- name: FinishDrain :execrows
UPDATE cordons c SET drained_at = now()
WHERE c.host_id = @host_id AND c.drain_started_at = @drain_started_at::timestamptz AND c.drained_at IS NULL
    AND NOT EXISTS (SELECT 1 FROM departures d WHERE d.host_id = c.host_id AND d.state = 'moving');

-- name: DrainProgress :one
SELECT (SELECT count(*) FROM sandboxes s WHERE s.ended_at IS NULL AND s.host_id = @host_id::text) AS remaining,
    count(*) FILTER (WHERE state = 'moved') AS moved,
    count(*) FILTER (WHERE state IN ('moving', 'parked')) AS paused,
    count(*) FILTER (WHERE state = 'killed') AS killed
FROM departures d WHERE d.host_id = @host_id::text AND d.drain_started_at = @drain_started_at::timestamptz;

-- name: ListResidents :many
-- ListResidents reads the deadline with the sandboxes, so none that came after an uncordon can seem overdue.
SELECT sqlc.embed(s), coalesce(d.failure, '')::text AS failure, coalesce(d.retry_at > now(), false)::boolean AS resting,
    coalesce(c.deadline <= now(), false)::boolean AS overdue
FROM sandboxes s
LEFT JOIN cordons c ON c.host_id = s.host_id
LEFT JOIN departures d ON d.sandbox_id = s.id AND d.host_id = s.host_id AND d.drain_started_at = c.drain_started_at AND d.state = 'stuck'
WHERE s.ended_at IS NULL AND s.host_id = $1
ORDER BY s.id;

-- name: ListDeparted :many
-- ListDeparted has those that a host's drains have paused, and that have yet to go on.
SELECT sqlc.embed(s), d.state, d.failure FROM departures d JOIN sandboxes s ON s.tenant = d.tenant AND s.id = d.sandbox_id
WHERE d.host_id = $1 AND d.state IN ('moving', 'parked') AND s.host_id <> d.host_id AND s.ended_at IS NULL AND s.paused_at = d.paused_at
ORDER BY s.id;

-- name: RecordStuck :exec
-- Each failure doubles the rest before the next try, up to about a minute.
INSERT INTO departures AS d (tenant, sandbox_id, host_id, drain_started_at, state, failure, failures, retry_at)
VALUES ($1, $2, $3, $4, 'stuck', $5, 1, now() + interval '2 seconds')
ON CONFLICT (sandbox_id, host_id) DO UPDATE SET drain_started_at = excluded.drain_started_at, state = 'stuck', failure = excluded.failure,
    failures = d.failures + 1, retry_at = now() + (2 << least(d.failures, 5)) * interval '1 second'
WHERE d.state NOT IN ('moving', 'parked') OR d.drain_started_at <> excluded.drain_started_at;

-- name: RecordMoving :exec
-- The replica that paused the sandbox has the first try.
INSERT INTO departures (tenant, sandbox_id, host_id, drain_started_at, state, paused_at, retry_at)
VALUES ($1, $2, $3, $4, 'moving', $5, now() + interval '15 seconds')
ON CONFLICT (sandbox_id, host_id) DO UPDATE SET drain_started_at = excluded.drain_started_at, state = 'moving', paused_at = excluded.paused_at,
    failure = '', failures = 0, retry_at = excluded.retry_at;

-- name: RecordParked :exec
UPDATE departures SET state = 'parked', failure = @failure, failures = failures + 1, retry_at = now() + (2 << least(failures, 5)) * interval '1 second'
WHERE sandbox_id = @sandbox_id AND host_id = @host_id AND paused_at = @paused_at::timestamptz AND state IN ('moving', 'parked');

-- name: RecordKilled :execrows
INSERT INTO departures AS d (tenant, sandbox_id, host_id, drain_started_at, state) VALUES ($1, $2, $3, $4, 'killed')
ON CONFLICT (sandbox_id, host_id) DO UPDATE SET drain_started_at = excluded.drain_started_at, state = 'killed' WHERE d.state <> 'killed';

-- name: KilledByDrain :one
SELECT EXISTS (SELECT 1 FROM departures WHERE sandbox_id = $1 AND state = 'killed');

-- name: SettleDepartures :exec
-- SettleDepartures notes the resumes that are no longer owed, whoever made them.
UPDATE departures d SET state = CASE WHEN s.paused_at IS DISTINCT FROM d.paused_at THEN 'moved' ELSE 'let_go' END, failure = ''
FROM sandboxes s
WHERE d.state IN ('moving', 'parked') AND s.tenant = d.tenant AND s.id = d.sandbox_id
    AND (s.paused_at IS DISTINCT FROM d.paused_at OR s.ended_at IS NOT NULL OR NOT s.idle);

-- name: ClaimOwedResumes :many
UPDATE departures SET retry_at = now() + interval '15 seconds'
WHERE (sandbox_id, host_id) IN (
    SELECT o.sandbox_id, o.host_id FROM departures o WHERE o.state IN ('moving', 'parked') AND o.retry_at <= now()
    ORDER BY o.retry_at LIMIT $1 FOR UPDATE SKIP LOCKED
)
RETURNING *;

-- name: HurryParked :exec
UPDATE departures SET retry_at = now(), failures = 0 WHERE state = 'parked';

-- name: ForgetDepartures :exec
DELETE FROM departures WHERE host_id = $1 AND state NOT IN ('moving', 'parked');
