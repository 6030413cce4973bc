-- name: PutCredential :one
INSERT INTO credentials (tenant, name, version, store, hosts, scope, risk, header) VALUES ($1, $2, $3, $4, $5, $6, $7, $8)
ON CONFLICT (tenant, name) DO UPDATE
SET version = $3, store = $4, hosts = $5, scope = $6, risk = $7, header = $8, updated_at = now()
RETURNING *;

-- name: GetCredential :one
SELECT * FROM credentials WHERE tenant = $1 AND name = $2;

-- name: ListCredentials :many
SELECT * FROM credentials WHERE tenant = @tenant AND name > @after ORDER BY name LIMIT @count;

-- name: CountOtherCredentials :one
SELECT count(*) FROM credentials WHERE tenant = $1 AND name <> $2;

-- name: DeleteCredential :exec
DELETE FROM credentials WHERE tenant = $1 AND name = $2;

-- name: DeleteTenantCredentials :exec
WITH deleted AS (DELETE FROM credentials WHERE credentials.tenant = $1 RETURNING version, tenant, name, store)
INSERT INTO credential_discards (version, tenant, name, store) SELECT version, tenant, name, store FROM deleted;

-- name: DeleteTenantCredentialValues :exec
-- DeleteTenantCredentialValues also reaches what was put before the tool layer moved to Vault.
WITH sealed AS (DELETE FROM credential_values v WHERE v.tenant = $1)
DELETE FROM credential_discards d WHERE d.tenant = $1 AND d.store = 'embedded' AND d.erase_at <= now();

-- name: TenantHasDiscards :one
SELECT EXISTS (SELECT FROM credential_discards WHERE tenant = $1);

-- name: DiscardCredential :exec
-- DiscardCredential lists the version that a credential has now, if there is one.
INSERT INTO credential_discards (version, tenant, name, store)
SELECT c.version, c.tenant, c.name, c.store FROM credentials c WHERE c.tenant = $1 AND c.name = $2;

-- name: OfferVersion :exec
-- OfferVersion has a version erased unless its put commits soon.
INSERT INTO credential_discards (version, tenant, name, store, erase_at) VALUES ($1, $2, $3, $4, now() + interval '2 minutes');

-- name: AdoptVersion :execrows
-- AdoptVersion leaves alone a version whose erasure may begin before the transaction ends.
DELETE FROM credential_discards WHERE version = $1 AND erase_at > clock_timestamp() + interval '1 minute';

-- name: ListDueDiscards :many
-- The order keeps those that cannot be erased from holding up the rest.
SELECT * FROM credential_discards WHERE store = $1 AND erase_at <= now() ORDER BY random() LIMIT 200;

-- name: DeleteDiscard :exec
DELETE FROM credential_discards WHERE version = $1;

-- name: InsertCredentialValue :exec
INSERT INTO credential_values (tenant, name, version, sealed) VALUES ($1, $2, $3, $4);

-- name: GetCredentialValue :one
SELECT sealed FROM credential_values WHERE tenant = $1 AND name = $2 AND version = $3;

-- name: DeleteCredentialValue :exec
DELETE FROM credential_values WHERE tenant = $1 AND name = $2 AND version = $3;

-- name: CountCredentialValuesWithout :one
SELECT count(*) FROM credential_values WHERE position(@prefix::bytea IN sealed) <> 1;
