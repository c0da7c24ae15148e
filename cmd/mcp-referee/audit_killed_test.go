package main

import (
	"bufio"
	"os"
	"strings"
	"testing"
)

func TestTheNextAuditRemovesWhatAKilledOneLeft(t *testing.T) {
	t.Parallel()
	dir, temporary := sampleRepo(t), t.TempDir()
	inTemporary := "TMPDIR=" + temporary
	// The build ends once nobody reads what it prints.
	write(t, dir, "slow.yml", `servers: [{name: notes, install: "", build: "while echo .; do sleep 0.1; done", start: "true"}]`)
	killed := program(dir, "audit", "--sandbox=none", "--config=slow.yml")
	killed.Env = append(killed.Env, inTemporary)
	progress, err := killed.StderrPipe()
	must(t, err)
	must(t, killed.Start())
	for lines := bufio.NewScanner(progress); lines.Scan(); {
		if strings.Contains(lines.Text(), "build: ") {
			must(t, killed.Process.Kill())
			break
		}
	}
	_ = killed.Wait()
	if left, _ := os.ReadDir(temporary); len(left) != 2 {
		t.Fatalf("want the checkout's copy and its workspace, got %v", left)
	}

	next := program(dir, "audit", "--sandbox=none")
	next.Env = append(next.Env, inTemporary)
	finish(t, next).expect(1, "3 tools")
	if left, _ := os.ReadDir(temporary); len(left) > 0 {
		t.Errorf("left behind: %v", left)
	}
}
