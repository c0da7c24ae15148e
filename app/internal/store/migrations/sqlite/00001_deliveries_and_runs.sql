-- +goose Up
CREATE TABLE deliveries (
    guid            TEXT PRIMARY KEY,
    event           TEXT NOT NULL,
    installation_id INTEGER NOT NULL,
    payload         BLOB NOT NULL,
    received_at     INTEGER NOT NULL -- Unix seconds, as are all times here
) STRICT;

CREATE TABLE runs (
    id               TEXT PRIMARY KEY, -- random; also the check run's external_id
    delivery_guid    TEXT NOT NULL REFERENCES deliveries (guid) ON DELETE CASCADE,
    installation_id  INTEGER NOT NULL,
    repository_id    INTEGER NOT NULL,
    repository_owner TEXT NOT NULL,
    repository_name  TEXT NOT NULL,
    pull_number      INTEGER NOT NULL,
    head_sha         TEXT NOT NULL,
    base_ref         TEXT NOT NULL,
    check_run_id     INTEGER NOT NULL DEFAULT 0,
    report           BLOB, -- the JSON report
    plan             BLOB, -- what is still to be published
    created_at       INTEGER NOT NULL,
    finished_at      INTEGER
) STRICT;

CREATE INDEX runs_by_commit ON runs (repository_id, head_sha);
CREATE INDEX runs_by_delivery ON runs (delivery_guid);

-- Servers that have been audited on a branch. One of these that fails is broken, not "not set up".
CREATE TABLE established_servers (
    repository_id INTEGER NOT NULL,
    path          TEXT NOT NULL,
    PRIMARY KEY (repository_id, path)
) STRICT;
