\getenv password ROLE_PASSWORD
SELECT format('CREATE ROLE %I', :'role') WHERE NOT EXISTS (SELECT FROM pg_roles WHERE rolname = :'role') \gexec
ALTER ROLE :"role" LOGIN PASSWORD :'password';

-- RDS gives no superuser, and only a member of a role can make a database for it.
SELECT format('GRANT %I TO CURRENT_USER', :'owner') WHERE :'owner' <> current_user \gexec
SELECT format('CREATE DATABASE %I OWNER %I', :'role', :'owner') WHERE NOT EXISTS (SELECT FROM pg_database WHERE datname = :'role') \gexec
REVOKE ALL ON DATABASE :"role" FROM PUBLIC;
GRANT CONNECT ON DATABASE :"role" TO :"role";
