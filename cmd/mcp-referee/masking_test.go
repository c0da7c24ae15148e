package main

import (
	"encoding/base64"
	"fmt"
	"io"
	"io/fs"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
)

func expectAbsent(t *testing.T, place, content string, secrets ...string) {
	t.Helper()
	for _, secret := range secrets {
		if strings.Contains(content, secret) {
			t.Errorf("%s holds %s", place, secret)
		}
	}
}

func TestGivenCredentialsReachNoOutput(t *testing.T) {
	t.Parallel()
	const byEnv, inherited, byFlag, inURL = "Maple-River-31!", "Cedar-Lake-58?", "correct-horse-battery", "Birch+Hill+24"
	encoded := base64.StdEncoding.EncodeToString([]byte(byEnv))
	dir := sampleRepo(t)
	const tell = `told="$DB_PASSWORD $NOTES_TOKEN $2 ${DATABASE_URL##*:} $(printf %s "$DB_PASSWORD" | base64)"; echo "$told" >&2; echo "$told"; `
	const list = `echo "[{\"name\":\"a\",\"description\":\"Uses $told\",\"inputSchema\":{\"type\":\"object\"}}]" >src/tools.ts; exec sh recorded/replay.sh`
	for _, script := range []string{tell + "exit 1", tell + list} {
		cmd := program(dir, "audit", "--also=json=-", "--also=sarif=-", "--also=markdown=-", "--save-catalog=saved.json",
			"--env", "DB_PASSWORD="+byEnv, "--env", "DATABASE_URL=postgres://app:"+inURL+"@db/notes", "--", "sh", "-c", script, "sh", "--api-key", byFlag)
		cmd.Env = append(cmd.Env, "NOTES_TOKEN="+inherited)
		got := finish(t, cmd)
		expectAbsent(t, "the output", got.stdout+got.stderr, byEnv, inherited, byFlag, inURL, encoded[:16])
		if strings.HasSuffix(script, list) {
			expectAbsent(t, "the catalog", read(t, dir, "saved.json"), byEnv, inherited, byFlag, inURL, encoded[:16])
		}
		if !strings.Contains(got.stdout, "(masked-credential) (masked-credential) (masked-value) (masked-credential)@db/notes (masked-credential)") {
			t.Errorf("the server's words are not in:\n%s\n%s", got.stdout, got.stderr)
		}
	}
}

func TestAMaskIsReportedOnceAndCausesNoOtherFinding(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	write(t, dir, "c.json", `[{"name":"log_in","inputSchema":{"type":"object","properties":{
		"db_password":{"type":"string","default":"Winter-Tulip-77!","maxLength":16,"enum":["Winter-Tulip-77!"],"examples":["Winter-Tulip-77!"]}}}}]`)
	got := referee(t, dir, "audit", "--catalog=c.json", "--format=json", "--save-catalog=saved.json")
	expectAbsent(t, "the output", got.stdout+read(t, dir, "saved.json"), "Tulip")
	if server := got.server(); countRule(server, "security/secret") != 1 || countRule(server, "schema/default-mismatch") != 0 {
		t.Errorf("%+v", server.Findings)
	}
}

func TestACrashingServersCredentialsAreNeitherPostedNorStored(t *testing.T) {
	needNPMAndSandbox(t)
	const registryPassword, modelKey = "registry-oak-leaf", "model-elm-branch"
	host := t.TempDir()
	write(t, host, "netrc", "machine registry.invalid login app password "+registryPassword)
	d := deploy(t, sampleRepo(t), "REFEREE_PUBLIC_URL=https://example.test", "REFEREE_REGISTRY_CREDENTIALS="+filepath.Join(host, "netrc"),
		"REFEREE_LLM_URL=http://127.0.0.1:1", "REFEREE_LLM_MODEL=any", "REFEREE_LLM_KEY="+modelKey)
	secrets := []string{"Winter-Tulip-77!", "k9Vx2mQp7Lz", base64.StdEncoding.EncodeToString([]byte("app:sunshine")), registryPassword, modelKey}
	// The script spells them backwards, so that an excerpt of it is no leak.
	var backwards []any
	for _, secret := range secrets {
		reversed := []rune(secret)
		slices.Reverse(reversed)
		backwards = append(backwards, string(reversed))
	}
	pull := d.proposeScript("crash", "start", fmt.Sprintf(`const [a, b, c, d, e] = [%q, %q, %q, %q, %q].map(s => [...s].reverse().join(""));
		console.log({ PGPASSWORD: b }); console.error({ DB_PASSWORD: a, AUTH: "Basic " + c, PORT: "5432" }, d, e); process.exit(1);`, backwards...))
	check := d.expect(pull, "failure", "DB_PASSWORD: '(masked-credential)'", "PORT: '5432'")

	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+d.address+"/runs/"+filepath.Base(check.DetailsURL), nil)
	must(t, err)
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	defer response.Body.Close()
	page, err := io.ReadAll(response.Body)
	if must(t, err); !strings.Contains(string(page), "DB_PASSWORD") {
		t.Errorf("the page lacks the log:\n%s", page)
	}
	must(t, d.stop(syscall.SIGTERM))
	expectAbsent(t, "the page", string(page), secrets...)
	expectAbsent(t, "GitHub", fmt.Sprint(check, pull.Comments(), pull.ReviewComments()), secrets...)
	expectAbsent(t, "the log", d.transcript.String(), secrets...)
	must(t, filepath.WalkDir(d.dataDir, func(path string, file fs.DirEntry, err error) error {
		if err == nil && file.Type().IsRegular() {
			expectAbsent(t, path, read(t, path), secrets...)
		}
		return err
	}))
}
