package app

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
)

func TestAPushCostsAtMostTwentyRequestsWithItsSuggestions(t *testing.T) {
	s := newScene(t)
	s.expect(s.propose(flawed(t)), "failure")
	for _, push := range []struct {
		name    string
		changes files
	}{{"new fixes", sample(t, "head")}, {"the same fixes", files{"NOTES.md": fake.Text("More")}}} {
		before := len(s.github.Requests())
		s.push("change", push.changes)
		s.expect(s.wait(1), "failure", "built and listed again")
		var calls []string
		for _, request := range s.github.Requests()[before:] {
			if strings.HasPrefix(request.Path, "/api/") {
				calls = append(calls, request.Method+" "+request.Path)
			}
		}
		// A slow machine may look at the pull request once more, since its last look has aged.
		if looks := strings.Count(strings.Join(calls, "\n")+"\n", "/pulls/1\n"); len(calls)-max(0, looks-3) > 20 || looks > 4 || len(s.pull.Reviews()) != 1 {
			t.Errorf("a push with %s made %d reviews and %d requests:\n%s", push.name, len(s.pull.Reviews()), len(calls), strings.Join(calls, "\n"))
		}
	}
	if left, _ := os.ReadDir(filepath.Join(s.config.DataDir, "checkouts")); len(left) > 0 {
		t.Errorf("checkouts are left: %v", left)
	}
}
