-- The first release recorded neither the policy of a run nor the closing of its pull request. GitHub is asked once about
-- each such run, so that a change of policy gives no new check to a closed one. The job is old, and so is not repeated.

-- +goose Up
INSERT INTO river_job (kind, queue, state, priority, max_attempts, created_at, args)
SELECT 'look', 'watch', 'available', 3, 85, '2000-01-01 00:00:00', jsonb_build_object(
    'delivery', delivery_guid,
    'repo', jsonb_build_object('InstallationID', installation_id, 'ID', repository_id, 'Owner', repository_owner, 'Name', repository_name),
    'target', jsonb_build_object('kind', kind, 'pull', pull_number, 'head', head_sha, 'base', base_ref))
FROM runs WHERE kind = 'pull' AND is_current AND policy_digest = '' AND finished_at IS NOT NULL;
