-- +goose Up
-- A run whose verdict turns on a label or a title keeps its grounds, from which a later run is judged without an audit.
ALTER TABLE runs ADD COLUMN grounds BYTEA;
-- The run that such a later run has its grounds from.
ALTER TABLE runs ADD COLUMN source_run TEXT NOT NULL DEFAULT '';

-- What the labels and the title of each of a run's pull requests declared when it was judged. Empty is nothing.
CREATE TABLE declarations (
    run_id      TEXT COLLATE "C" NOT NULL REFERENCES runs (id) ON DELETE CASCADE,
    pull_number BIGINT NOT NULL,
    declaration TEXT NOT NULL,
    PRIMARY KEY (run_id, pull_number)
);

-- Whatever is open and has a breaking change was judged when those passed by default, and has no grounds. It gets a new run.
INSERT INTO river_job (kind, queue, state, priority, max_attempts, args)
SELECT 'look', 'quick', 'available', 2, 85, jsonb_build_object(
    'delivery', delivery_guid,
    'repo', jsonb_build_object('InstallationID', installation_id, 'ID', repository_id, 'Owner', repository_owner, 'Name', repository_name),
    'target', jsonb_build_object('kind', kind, 'pull', pull_number, 'head', head_sha, 'base', base_ref, 'group_ref', group_ref, 'group_base', group_base_sha),
    'wish', jsonb_build_object('again', TRUE))
FROM runs WHERE is_current AND kind != 'branch' AND position('"breaking": true'::BYTEA IN report) > 0;
