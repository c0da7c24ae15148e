package main

import "testing"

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
