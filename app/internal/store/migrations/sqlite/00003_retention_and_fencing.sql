-- +goose Up
ALTER TABLE runs ADD COLUMN retired_at INTEGER; -- when it stopped speaking for its subject
UPDATE runs SET retired_at = unixepoch() WHERE NOT is_current;
CREATE INDEX retired_runs ON runs (retired_at) WHERE retired_at IS NOT NULL;
CREATE INDEX runs_by_pull ON runs (repository_id, pull_number);
CREATE INDEX deliveries_by_age ON deliveries (received_at);

-- Scores and established servers outlive the runs that found them, so they name their installation themselves.
CREATE TABLE lasting_scores (
    run_id          TEXT NOT NULL,
    repository_id   INTEGER NOT NULL,
    server          TEXT NOT NULL,
    value           REAL NOT NULL,
    grade           TEXT NOT NULL,
    recorded_at     INTEGER NOT NULL,
    installation_id INTEGER NOT NULL,
    head_sha        TEXT NOT NULL,
    PRIMARY KEY (run_id, server)
) STRICT;
INSERT INTO lasting_scores
    SELECT run_id, scores.repository_id, server, value, grade, recorded_at, installation_id, head_sha
    FROM scores JOIN runs ON runs.id = run_id ORDER BY scores.rowid;
DROP TABLE scores;
ALTER TABLE lasting_scores RENAME TO scores;
CREATE INDEX scores_by_repository ON scores (repository_id, recorded_at);

ALTER TABLE established_servers ADD COLUMN installation_id INTEGER NOT NULL DEFAULT 0;
UPDATE established_servers SET installation_id = coalesce(
    (SELECT installation_id FROM runs WHERE runs.repository_id = established_servers.repository_id ORDER BY created_at DESC LIMIT 1), 0);

ALTER TABLE leases ADD COLUMN job_id INTEGER NOT NULL DEFAULT 0; -- the job that holds it
