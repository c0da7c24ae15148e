-- This is SQLite's schema at the same version, whose files explain the columns.

-- +goose Up
-- SQLite has this function built in. With it one statement reads the clock of either database.
CREATE FUNCTION unixepoch() RETURNS BIGINT LANGUAGE sql STABLE
    AS 'SELECT floor(extract(epoch FROM statement_timestamp()))::BIGINT';

CREATE TABLE deliveries (
    guid            TEXT PRIMARY KEY,
    event           TEXT NOT NULL,
    installation_id BIGINT NOT NULL,
    payload         BYTEA NOT NULL,
    received_at     BIGINT NOT NULL,
    repository_id   BIGINT NOT NULL DEFAULT 0,
    pull_number     BIGINT NOT NULL DEFAULT 0,
    pusher          TEXT NOT NULL DEFAULT ''
);
CREATE INDEX deliveries_by_pull ON deliveries (repository_id, pull_number);

CREATE TABLE runs (
    id                TEXT COLLATE "C" PRIMARY KEY,
    delivery_guid     TEXT NOT NULL REFERENCES deliveries (guid), -- no cascade: it could take a run that the deleter cannot see yet
    installation_id   BIGINT NOT NULL,
    repository_id     BIGINT NOT NULL,
    repository_owner  TEXT NOT NULL,
    repository_name   TEXT NOT NULL,
    pull_number       BIGINT NOT NULL,
    head_sha          TEXT NOT NULL,
    base_ref          TEXT NOT NULL,
    check_run_id      BIGINT NOT NULL DEFAULT 0,
    report            BYTEA,
    plan              BYTEA,
    created_at        BIGINT NOT NULL,
    finished_at       BIGINT,
    kind              TEXT NOT NULL DEFAULT 'pull',
    subject           TEXT NOT NULL DEFAULT '',
    group_ref         TEXT NOT NULL DEFAULT '',
    group_base_sha    TEXT NOT NULL DEFAULT '',
    is_current        BOOLEAN NOT NULL DEFAULT FALSE,
    is_rerun          BOOLEAN NOT NULL DEFAULT FALSE,
    is_gentle         BOOLEAN NOT NULL DEFAULT FALSE,
    turn              TEXT NOT NULL DEFAULT '',
    policy_digest     TEXT NOT NULL DEFAULT '',
    writers_accept    BOOLEAN NOT NULL DEFAULT FALSE,
    accepted_by       TEXT NOT NULL DEFAULT '',
    accepted_by_admin BOOLEAN NOT NULL DEFAULT FALSE,
    overruled_by      TEXT NOT NULL DEFAULT ''
);
CREATE INDEX runs_by_commit ON runs (repository_id, head_sha);
CREATE INDEX runs_by_delivery ON runs (delivery_guid);
CREATE UNIQUE INDEX current_runs ON runs (repository_id, subject) WHERE is_current;
CREATE INDEX runs_by_installation ON runs (installation_id, is_current);
CREATE INDEX runs_by_turn ON runs (turn, installation_id);

CREATE TABLE established_servers (
    repository_id BIGINT NOT NULL,
    path          TEXT NOT NULL,
    PRIMARY KEY (repository_id, path)
);

CREATE TABLE scores (
    run_id        TEXT COLLATE "C" NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    repository_id BIGINT NOT NULL,
    server        TEXT COLLATE "C" NOT NULL,
    value         DOUBLE PRECISION NOT NULL,
    grade         TEXT NOT NULL,
    recorded_at   BIGINT NOT NULL,
    PRIMARY KEY (run_id, server)
);
CREATE INDEX scores_by_repository ON scores (repository_id, recorded_at);

CREATE TABLE valid_configs (
    installation_id BIGINT NOT NULL,
    repository_id   BIGINT NOT NULL,
    branch          TEXT NOT NULL,
    file            BYTEA NOT NULL,
    PRIMARY KEY (installation_id, repository_id, branch)
);

CREATE TABLE processes (
    id      TEXT PRIMARY KEY,
    workers INTEGER NOT NULL,
    seen_at BIGINT NOT NULL
);

CREATE TABLE leases (
    name       TEXT PRIMARY KEY,
    process_id TEXT NOT NULL REFERENCES processes (id) ON DELETE CASCADE
);

CREATE TABLE marks (
    name      TEXT PRIMARY KEY,
    marked_at BIGINT NOT NULL
);
