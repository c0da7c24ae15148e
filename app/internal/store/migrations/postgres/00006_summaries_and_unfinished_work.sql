-- +goose Up
-- The summary of a check that has an Accept button.
ALTER TABLE runs ADD COLUMN summary TEXT NOT NULL DEFAULT '';

-- The first release recorded neither the policy of a run nor the closing of its pull request. GitHub is asked once about
-- each such run, so that a change of policy gives no new check to a closed one. The job is old, and so is not repeated.
INSERT INTO river_job (kind, queue, state, priority, max_attempts, created_at, args)
SELECT 'look', 'watch', 'available', 3, 85, '2000-01-01 00:00:00', jsonb_build_object(
    'delivery', delivery_guid,
    'repo', jsonb_build_object('InstallationID', installation_id, 'ID', repository_id, 'Owner', repository_owner, 'Name', repository_name),
    'target', jsonb_build_object('kind', kind, 'pull', pull_number, 'head', head_sha, 'base', base_ref))
FROM runs WHERE kind = 'pull' AND is_current AND policy_digest = '' AND finished_at IS NOT NULL;

-- A queued job for fixes lacks the notes under its check's summary, and would erase them. Its pull request gets a new run instead.
INSERT INTO river_job (kind, queue, state, priority, max_attempts, args)
SELECT 'look', 'quick', 'available', 2, 85, jsonb_build_object(
    'delivery', delivery_guid,
    'repo', jsonb_build_object('InstallationID', installation_id, 'ID', repository_id, 'Owner', repository_owner, 'Name', repository_name),
    'target', jsonb_build_object('kind', kind, 'pull', pull_number, 'head', head_sha, 'base', base_ref),
    'wish', jsonb_build_object('again', TRUE))
FROM runs WHERE is_current AND id IN (SELECT args ->> 'run_id' FROM river_job WHERE kind = 'suggest' AND finalized_at IS NULL);
DELETE FROM river_job WHERE kind = 'suggest' AND finalized_at IS NULL;

-- A stored baseline plan lacks its SARIF categories, and would leave the alerts of former servers open. Its job decides it anew.
UPDATE runs SET report = NULL, plan = NULL, turn = 'taken' WHERE kind = 'branch' AND is_current AND plan IS NOT NULL;
