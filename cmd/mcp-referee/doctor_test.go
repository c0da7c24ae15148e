package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestDoctorTakesTheSettingsOfServe(t *testing.T) {
	t.Parallel()
	doctor := func(env ...string) finished {
		cmd := program("", "doctor")
		cmd.Env = append(append(cmd.Env, bareHost(t), "REFEREE_ROLE=web", "REFEREE_GITHUB_URL=http://127.0.0.1:1", "REFEREE_DATA_DIR="+t.TempDir()), env...)
		return finish(t, cmd)
	}
	doctor("REFEREE_APP_ID=", "REFEREE_WORKERS=", "REFEREE_CA_BUNDLE=", "REFEREE_LOG_LEVEL=").expect(0, "the web role needs none", "ok    app      no credentials")
	doctor("REFEREE_DATA_DIR=", "HOME=", "XDG_STATE_HOME=").expect(0, "warn  disk", "set REFEREE_DATA_DIR")
	doctor("REFEREE_APP_ID=1").expect(1, "FAIL  settings", "REFEREE_WEBHOOK_SECRET")
	doctor("REFEREE_PRIVATE_KEY_FILE=absent.pem").expect(1, "FAIL  settings", "absent.pem")
}

func TestAGitThatTakesNoSettingsFromVariablesIsRefused(t *testing.T) {
	t.Parallel()
	git, err := exec.LookPath("git")
	must(t, err)
	dir := t.TempDir()
	write(t, dir, "git", "#!/bin/sh\nunset GIT_CONFIG_COUNT\nexec '"+git+`' "$@"`)
	must(t, os.Chmod(filepath.Join(dir, "git"), 0o755))
	for command, status := range map[string]int{"doctor": 1, "serve": 2} {
		cmd := program("", command, "--sandbox=bubblewrap", "--github-url=http://127.0.0.1:1", "--listen=127.0.0.1:0", "--data-dir="+t.TempDir())
		cmd.Env = append(cmd.Env, "PATH="+dir)
		finish(t, cmd).expect(status, "is too old", "install git 2.31 or later")
	}
}
