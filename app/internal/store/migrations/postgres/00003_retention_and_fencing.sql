-- +goose Up
ALTER TABLE runs ADD COLUMN retired_at BIGINT;
CREATE INDEX retired_runs ON runs (retired_at) WHERE retired_at IS NOT NULL;
CREATE INDEX runs_by_pull ON runs (repository_id, pull_number);
CREATE INDEX deliveries_by_age ON deliveries (received_at);

ALTER TABLE scores
    DROP CONSTRAINT scores_run_id_fkey,
    ADD COLUMN installation_id BIGINT NOT NULL,
    ADD COLUMN head_sha TEXT NOT NULL;
ALTER TABLE established_servers ADD COLUMN installation_id BIGINT NOT NULL DEFAULT 0;

ALTER TABLE leases ADD COLUMN job_id BIGINT NOT NULL DEFAULT 0;
