-- +goose Up
-- No chore may read a whole table that grows.
CREATE INDEX unfinished_runs ON runs (created_at, id) WHERE finished_at IS NULL;
DROP INDEX runs_by_installation;
CREATE INDEX current_runs_by_owner ON runs (installation_id, repository_id) WHERE is_current;
CREATE INDEX current_runs_by_base ON runs (repository_id, base_ref) WHERE is_current;
CREATE INDEX runs_by_owner ON runs (installation_id, repository_id);
CREATE INDEX deliveries_by_owner ON deliveries (installation_id, repository_id);
CREATE INDEX scores_by_owner ON scores (installation_id, repository_id);
CREATE INDEX established_servers_by_owner ON established_servers (installation_id, repository_id);

ALTER TABLE deliveries ADD COLUMN needed_at INTEGER; -- when expiry last found that a run needs it
DROP INDEX deliveries_by_age;
CREATE INDEX deliveries_by_age ON deliveries (coalesce(needed_at, received_at));
