package app

import (
	"database/sql"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

func (s *scene) expectReadiness(status int, phrase string) {
	s.Helper()
	s.app.probe.mu.Lock()
	s.app.probe.ended = time.Time{}
	s.app.probe.mu.Unlock()
	response, err := http.Get("http://" + s.app.Addr().String() + "/readyz")
	s.must(err)
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if s.must(err); response.StatusCode != status || !strings.Contains(string(body), phrase) || strings.Contains(string(body), s.config.DataDir) {
		s.Errorf("want %d with %q, got %d with %q", status, phrase, response.StatusCode, body)
	}
}

func TestTheAppIsNotReadyWhileATableIsMissing(t *testing.T) {
	try := func(s *scene, driver, address string) {
		db, err := sql.Open(driver, address)
		s.must(err)
		defer db.Close()
		for _, table := range []string{"runs", "river_job"} {
			_, err = db.Exec("ALTER TABLE " + table + " RENAME TO gone")
			s.must(err)
			s.expectReadiness(http.StatusServiceUnavailable, "table "+table+" is damaged or missing; stop the App, and restore")
			_, err = db.Exec("ALTER TABLE gone RENAME TO " + table)
			s.must(err)
			s.expectReadiness(http.StatusOK, "ok")
		}
	}
	t.Parallel()
	t.Run("sqlite", func(t *testing.T) {
		s := newScene(t)
		try(s, "sqlite", filepath.Join(s.config.DataDir, "referee.db?_pragma=busy_timeout(60000)&_txlock=immediate"))
	})
	t.Run("postgres", func(t *testing.T) {
		s, _ := newCluster(t)
		try(s, "pgx", s.config.DatabaseURL)
	})
}

func TestTheAppIsNotReadyWhileADiskIsFull(t *testing.T) {
	s := newScene(t)
	s.must(s.app.Close())
	s.config.DataDir = t.TempDir()
	sandboxtest.MountDisk(t, s.config.DataDir, "size=300m")
	sandboxtest.MountDisk(t, s.config.SandboxDir(), "size=300m")
	s.start()
	s.expectReadiness(http.StatusOK, "ok")

	filler := filepath.Join(s.config.DataDir, "filler")
	if output, _ := exec.Command("dd", "if=/dev/zero", "bs=1M", "of="+filler).CombinedOutput(); len(output) == 0 {
		t.Fatal("dd did not run")
	}
	s.expectReadiness(http.StatusServiceUnavailable, "the disk is full: only 0 MiB is free for the data folder")
	s.must(os.Remove(filler))
	for _, state := range [][2]string{{"size=1m", "only 1 MiB is free for the data folder's sandboxes"}, {"nr_inodes=9", "inodes"}, {"ro", "read-only"}} {
		s.must(exec.Command("mount", "-o", "remount,"+state[0], s.config.SandboxDir()).Run())
		s.expectReadiness(http.StatusServiceUnavailable, state[1])
		s.must(exec.Command("mount", "-o", "remount,rw,size=300m,nr_inodes=1m", s.config.SandboxDir()).Run())
	}
	s.expectReadiness(http.StatusOK, "ok")
	s.expect(s.propose(unrelated), "success")
}
