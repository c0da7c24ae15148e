-- +goose Up
CREATE INDEX unfinished_runs ON runs (created_at, id) WHERE finished_at IS NULL;
DROP INDEX runs_by_installation;
CREATE INDEX current_runs_by_owner ON runs (installation_id, repository_id) WHERE is_current;
CREATE INDEX current_runs_by_base ON runs (repository_id, base_ref) WHERE is_current;
CREATE INDEX runs_by_owner ON runs (installation_id, repository_id);
CREATE INDEX deliveries_by_owner ON deliveries (installation_id, repository_id);
CREATE INDEX scores_by_owner ON scores (installation_id, repository_id);
CREATE INDEX established_servers_by_owner ON established_servers (installation_id, repository_id);

ALTER TABLE deliveries ADD COLUMN needed_at BIGINT;
DROP INDEX deliveries_by_age;
CREATE INDEX deliveries_by_age ON deliveries (coalesce(needed_at, received_at));

-- An index entry holds about 2,700 bytes, and a path may be longer.
ALTER TABLE established_servers DROP CONSTRAINT established_servers_pkey, REPLICA IDENTITY FULL;
CREATE INDEX established_servers_by_repository ON established_servers (repository_id);

-- A join with runs can use the index only if both have one collation.
ALTER TABLE pages ALTER COLUMN run_id TYPE TEXT COLLATE "C";
