-- +goose Up
-- The repositories whose default branch has a package, which is installed afresh from time to time.
CREATE TABLE packages (
    repository_id   BIGINT PRIMARY KEY,
    installation_id BIGINT NOT NULL,
    -- What is known of each server's package, as JSON.
    history         BYTEA,
    -- When the last fresh install was queued. With 0 the next one does not wait for its time.
    queued_at       BIGINT NOT NULL
);
CREATE INDEX packages_by_time ON packages (queued_at);

-- A branch that was audited without an installed run may have a package. Its first fresh install finds out.
INSERT INTO packages (repository_id, installation_id, queued_at)
SELECT repository_id, installation_id, 1 FROM runs WHERE is_current AND kind = 'branch' AND position('"outcome": "audited"'::BYTEA IN report) > 0;
