-- +goose Up
ALTER TABLE deliveries ADD COLUMN repository_id INTEGER NOT NULL DEFAULT 0;
ALTER TABLE deliveries ADD COLUMN pull_number INTEGER NOT NULL DEFAULT 0;
ALTER TABLE deliveries ADD COLUMN pusher TEXT NOT NULL DEFAULT ''; -- who moved that pull request's head
CREATE INDEX deliveries_by_pull ON deliveries (repository_id, pull_number);

ALTER TABLE runs ADD COLUMN kind TEXT NOT NULL DEFAULT 'pull';
ALTER TABLE runs ADD COLUMN subject TEXT NOT NULL DEFAULT ''; -- what the run is about, whichever commit that is at
ALTER TABLE runs ADD COLUMN group_ref TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN group_base_sha TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN is_current INTEGER NOT NULL DEFAULT FALSE; -- it speaks for its subject
ALTER TABLE runs ADD COLUMN is_rerun INTEGER NOT NULL DEFAULT FALSE;
ALTER TABLE runs ADD COLUMN is_gentle INTEGER NOT NULL DEFAULT FALSE; -- nobody is waiting for it
ALTER TABLE runs ADD COLUMN turn TEXT NOT NULL DEFAULT ''; -- 'waiting' for the audit queue, then 'taken' until it is decided
ALTER TABLE runs ADD COLUMN policy_digest TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN writers_accept INTEGER NOT NULL DEFAULT FALSE;
ALTER TABLE runs ADD COLUMN accepted_by TEXT NOT NULL DEFAULT '';
ALTER TABLE runs ADD COLUMN accepted_by_admin INTEGER NOT NULL DEFAULT FALSE;
ALTER TABLE runs ADD COLUMN overruled_by TEXT NOT NULL DEFAULT ''; -- the run whose worse verdict its check shows

UPDATE deliveries SET repository_id = coalesce((SELECT max(repository_id) FROM runs WHERE delivery_guid = guid), 0);
UPDATE runs SET
    subject = 'pull/' || pull_number,
    is_rerun = (SELECT event != 'pull_request' FROM deliveries WHERE guid = delivery_guid);
UPDATE runs SET turn = 'taken' WHERE check_run_id != 0 AND report IS NULL;
UPDATE runs SET is_current = TRUE WHERE id IN (
    SELECT id FROM (
        SELECT id, row_number() OVER (PARTITION BY repository_id, subject ORDER BY created_at DESC, check_run_id = 0 DESC, check_run_id DESC) AS age
        FROM runs
    ) AS ranked WHERE age = 1
);

CREATE UNIQUE INDEX current_runs ON runs (repository_id, subject) WHERE is_current;
CREATE INDEX runs_by_installation ON runs (installation_id, is_current);
CREATE INDEX runs_by_turn ON runs (turn, installation_id);

-- The default branch's scores, a row for each server of each commit that was audited.
CREATE TABLE scores (
    run_id        TEXT NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    repository_id INTEGER NOT NULL,
    server        TEXT NOT NULL,
    value         REAL NOT NULL,
    grade         TEXT NOT NULL,
    recorded_at   INTEGER NOT NULL,
    PRIMARY KEY (run_id, server)
) STRICT;
CREATE INDEX scores_by_repository ON scores (repository_id, recorded_at);

-- The last valid config file of each base branch. The organisation's has repository 0 and no branch.
CREATE TABLE valid_configs (
    installation_id INTEGER NOT NULL,
    repository_id   INTEGER NOT NULL,
    branch          TEXT NOT NULL,
    file            BLOB NOT NULL,
    PRIMARY KEY (installation_id, repository_id, branch)
) STRICT;

-- The processes that work jobs. The jobs and leases of one that falls silent are taken from it.
CREATE TABLE processes (
    id      TEXT PRIMARY KEY,
    workers INTEGER NOT NULL,
    seen_at INTEGER NOT NULL
) STRICT;

CREATE TABLE leases (
    name       TEXT PRIMARY KEY,
    process_id TEXT NOT NULL REFERENCES processes (id) ON DELETE CASCADE
) STRICT;

-- Named times: how far deliveries have been checked, and when an installation's next gentle job is due.
CREATE TABLE marks (
    name      TEXT PRIMARY KEY,
    marked_at INTEGER NOT NULL
) STRICT;
