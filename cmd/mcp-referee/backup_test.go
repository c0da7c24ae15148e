package main

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/app/pgtest"
	"github.com/mcp-referee/mcp-referee/checks"
	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

// followManual runs the commands under a heading of docs/operating.md.
func followManual(t *testing.T, heading, dir, dataDir, databaseURL string) {
	_, section, _ := strings.Cut(read(t, "../../docs", "operating.md"), "### "+heading+"\n")
	_, block, found := strings.Cut(section, "```sh\n")
	if !found {
		t.Fatalf("the manual has no commands under %q", heading)
	}
	commands, _, _ := strings.Cut(block, "```")
	shell(t, dir, fmt.Sprintf("REFEREE_DATA_DIR='%s' REFEREE_DATABASE_URL='%s'\n%s", dataDir, databaseURL, commands))
}

func TestTheManualsBackupOfARunningAppRestores(t *testing.T) {
	t.Parallel()
	for _, database := range []struct {
		name, program string
		newURL        func(testing.TB) string
	}{{"SQLite", "sqlite3", func(testing.TB) string { return "" }}, {"PostgreSQL", "pg_dump", pgtest.Database}} {
		t.Run(database.name, func(t *testing.T) {
			sandboxtest.Runner(t)
			if _, err := exec.LookPath(database.program); err != nil {
				sandboxtest.Skip(t, database.program+" is not installed")
			}
			lostURL, newURL, dir := database.newURL(t), database.newURL(t), t.TempDir()
			d := deploy(t, sampleRepo(t), "REFEREE_DATABASE_URL="+lostURL)
			app := d.github.App()
			for name, content := range map[string]string{
				"app-id": fmt.Sprint(app.ID), "private-key.pem": string(app.PrivateKeyPEM), "webhook-secret": app.WebhookSecret,
			} {
				write(t, d.dataDir, "credentials/"+name, content)
			}
			pull := d.propose("change", "recorded/replay.sh", "exit 1\n")
			d.expect(pull, "failure")

			followManual(t, "Back up "+database.name, dir, d.dataDir, lostURL)
			must(t, d.stop(syscall.SIGTERM))
			d.dataDir = filepath.Join(dir, "restored")
			followManual(t, "Restore "+database.name, dir, d.dataDir, newURL)
			d.env = append(slices.DeleteFunc(d.env, func(pair string) bool { return !strings.HasPrefix(pair, "REFEREE_GITHUB_URL=") }),
				"REFEREE_DATA_DIR="+d.dataDir, "REFEREE_DATABASE_URL="+newURL)
			d.start()

			// The button names only the run, so this takes the old run and the old credentials.
			d.repo.SetRole("maintainer", fake.RoleAdmin)
			must(t, pull.Press(t.Context(), "maintainer", checks.AcceptAction))
			check, err := d.repo.WaitCheck(t.Context(), pull.HeadSHA(), 2)
			if err != nil || check.Conclusion != "neutral" {
				t.Errorf("got %+v, %v", check, err)
			}
		})
	}
}
