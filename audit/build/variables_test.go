package build

import (
	"strings"
	"testing"
)

func TestMissingVariables(t *testing.T) {
	for log, want := range map[string]string{
		"Error: GITHUB_PERSONAL_ACCESS_TOKEN not set":                        "GITHUB_PERSONAL_ACCESS_TOKEN",
		"Please set SLACK_BOT_TOKEN and SLACK_TEAM_ID environment variables": "SLACK_BOT_TOKEN SLACK_TEAM_ID",
		"KeyError: 'APIKEY'": "APIKEY",
		"1 validation error for Settings\napi_key\n  Field required [type=...]": "API_KEY",
		"Missing settings:\n  DB_URL\n  DB_USER\n\nUsing DEFAULT_REGION":        "DB_URL DB_USER",
		"Error: module not found, code ERR_MODULE_NOT_FOUND, MODULE_NOT_FOUND":  "",
		"LOG_LEVEL must be set, as must NODE_OPTIONS and HTTPS_PROXY":           "",
		"Loaded API_KEY\n    at require (SOME_FILE.js:1)":                       "",
	} {
		if got := strings.Join(missingVariables(log), " "); got != want {
			t.Errorf("%q: got %q, want %q", log, got, want)
		}
	}
}
