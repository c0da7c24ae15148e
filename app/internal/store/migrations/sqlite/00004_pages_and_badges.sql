-- +goose Up
-- A run's page. Its three parts are compressed, and empty until the run is decided.
CREATE TABLE pages (
    run_id   TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    page_key TEXT NOT NULL UNIQUE, -- whoever has it may read the page
    record   BLOB,
    patch    BLOB,
    sarif    BLOB
) STRICT;

-- What GitHub last said of each repository's name and of who can see it.
CREATE TABLE profiles (
    repository_id   INTEGER PRIMARY KEY,
    installation_id INTEGER NOT NULL,
    owner           TEXT NOT NULL,
    name            TEXT NOT NULL,
    is_public       INTEGER NOT NULL,
    as_of_ms        INTEGER NOT NULL,
    asked_at        INTEGER NOT NULL DEFAULT 0 -- when a visitor last had GitHub asked again
) STRICT;
CREATE INDEX profiles_by_name ON profiles (lower(owner), lower(name));
CREATE INDEX profiles_by_installation ON profiles (installation_id, asked_at);

-- Counts a repository's audits, since several can share a second. A row without a grade is a server that was not audited.
ALTER TABLE scores ADD COLUMN audit_number INTEGER NOT NULL DEFAULT 0;
UPDATE scores SET audit_number = numbered.audit_number
    FROM (
        SELECT run_id, row_number() OVER (PARTITION BY repository_id ORDER BY min(recorded_at), min(rowid)) AS audit_number
        FROM scores GROUP BY repository_id, run_id
    ) AS numbered WHERE numbered.run_id = scores.run_id;
DROP INDEX scores_by_repository;
CREATE INDEX scores_by_repository ON scores (repository_id, audit_number);
