-- Makes the login that provisioning/datasources/tare.yaml uses. Run it with psql 15 or later,
-- as a user who may create roles, with the password in TARE_GRAFANA_PASSWORD.
\set ON_ERROR_STOP on
\getenv password TARE_GRAFANA_PASSWORD

-- Tare grants the views to this role when it migrates, and makes the role if it comes first.
SELECT 'CREATE ROLE tare_reader NOLOGIN' WHERE to_regrole('tare_reader') IS NULL \gexec

CREATE ROLE grafana LOGIN PASSWORD :'password' IN ROLE tare_reader;
ALTER ROLE grafana SET statement_timeout = '30s';
