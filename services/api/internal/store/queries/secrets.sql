-- name: PutSecret :one
INSERT INTO secrets (tenant, name, version, store, kind, hosts, scope, risk, header, header_value, swap_in,
    oauth_token_url, oauth_client_id, oauth_scopes, vault_path, vault_field, aws_region, aws_service, aws_access_key_id)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19)
ON CONFLICT (tenant, name) DO UPDATE
SET version = $3, store = $4, kind = $5, hosts = $6, scope = $7, risk = $8, header = $9, header_value = $10, swap_in = $11,
    oauth_token_url = $12, oauth_client_id = $13, oauth_scopes = $14, vault_path = $15, vault_field = $16,
    aws_region = $17, aws_service = $18, aws_access_key_id = $19, updated_at = now()
RETURNING *;

-- name: GetSecret :one
SELECT * FROM secrets WHERE tenant = $1 AND name = $2;

-- name: ListSecrets :many
SELECT * FROM secrets WHERE tenant = @tenant AND name > @after ORDER BY name LIMIT @count;

-- name: ListSecretsOfScopes :many
SELECT * FROM secrets WHERE tenant = @tenant AND scope = ANY(@scopes::text[]) ORDER BY name;

-- name: CountOtherSecrets :one
SELECT count(*) FROM secrets WHERE tenant = $1 AND name <> $2;

-- name: DeleteSecret :one
DELETE FROM secrets WHERE tenant = $1 AND name = $2 RETURNING *;

-- name: DeleteTenantSecrets :exec
WITH deleted AS (DELETE FROM secrets WHERE secrets.tenant = $1 RETURNING version, tenant, name, store)
INSERT INTO secret_discards (version, tenant, name, store) SELECT version, tenant, name, store FROM deleted;

-- name: InsertDiscard :exec
INSERT INTO secret_discards (version, tenant, name, store, erase_at)
VALUES (@version, @tenant, @name, @store, now() + make_interval(secs => @after_seconds::float8));

-- name: AdoptDiscard :execrows
-- AdoptDiscard leaves alone a version whose erasure may begin before the transaction ends.
DELETE FROM secret_discards WHERE version = $1 AND erase_at > clock_timestamp() + interval '1 minute';

-- name: ListDueDiscards :many
-- The order keeps those that cannot be erased from holding up the rest.
SELECT * FROM secret_discards WHERE store = $1 AND erase_at <= now() ORDER BY random() LIMIT 200;

-- name: DeleteDiscard :exec
DELETE FROM secret_discards WHERE version = $1;

-- name: InsertSecretValue :exec
INSERT INTO secret_values (tenant, name, version, sealed) VALUES ($1, $2, $3, $4);

-- name: GetSecretValue :one
SELECT sealed FROM secret_values WHERE tenant = $1 AND name = $2 AND version = $3;

-- name: DeleteSecretValue :exec
DELETE FROM secret_values WHERE tenant = $1 AND name = $2 AND version = $3;

-- name: CountSecretValuesWithout :one
SELECT count(*) FROM secret_values WHERE position(@prefix::bytea IN sealed) <> 1;
