-- +goose Up
CREATE TABLE pages (
    run_id   TEXT PRIMARY KEY REFERENCES runs (id) ON DELETE CASCADE,
    page_key TEXT NOT NULL UNIQUE,
    record   BYTEA,
    patch    BYTEA,
    sarif    BYTEA
);

CREATE TABLE profiles (
    repository_id   BIGINT PRIMARY KEY,
    installation_id BIGINT NOT NULL,
    owner           TEXT NOT NULL,
    name            TEXT NOT NULL,
    is_public       BOOLEAN NOT NULL,
    as_of_ms        BIGINT NOT NULL,
    asked_at        BIGINT NOT NULL DEFAULT 0
);
CREATE INDEX profiles_by_name ON profiles (lower(owner), lower(name));
CREATE INDEX profiles_by_installation ON profiles (installation_id, asked_at);

ALTER TABLE scores ADD COLUMN audit_number BIGINT NOT NULL DEFAULT 0;
DROP INDEX scores_by_repository;
CREATE INDEX scores_by_repository ON scores (repository_id, audit_number);
