package setup

import (
	"encoding/json"
	"flag"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
)

var update = flag.Bool("update", false, "rewrite deploy/app-manifest.json")

func TestThePublishedManifestIsFresh(t *testing.T) {
	const path, root = "../../../deploy/app-manifest.json", "https://referee.example.com"
	want := manifestFor("MCP Referee", root, root+returnPath) + "\n"
	if *update {
		if err := os.WriteFile(path, []byte(want), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if got, err := os.ReadFile(path); string(got) != want {
		t.Errorf("run go test ./app/internal/setup -run IsFresh -update: %v\n%s", err, cmp.Diff(want, string(got)))
	}
}

func TestTheAppIsPrivateAndHasLeastPrivilege(t *testing.T) {
	var sent manifest
	err := json.Unmarshal([]byte(manifestFor("name", publicURL, publicURL)), &sent)
	diff := cmp.Diff(map[string]gh.Access{
		"checks": "write", "pull_requests": "write", "security_events": "write", "contents": "read", "metadata": "read", "merge_queues": "read",
	}, sent.Permissions)
	if err != nil || diff != "" || sent.Public || !sent.Hook.Active {
		t.Errorf("%v %s in %+v", err, diff, sent)
	}
}

func TestTheManualNamesEveryPermissionAndEvent(t *testing.T) {
	manual, err := os.ReadFile("../../../docs/deploying.md")
	if err != nil {
		t.Fatal(err)
	}
	rows := map[string][]string{}
	for _, permission := range Permissions {
		title := "Permissions to " + string(permission.Access)
		rows[title] = append(rows[title], permission.Label)
	}
	for _, event := range Events {
		rows["Events"] = append(rows["Events"], event.Label)
	}
	for title, labels := range rows {
		if row := "| " + title + " | " + strings.Join(labels, ", ") + " |"; !strings.Contains(string(manual), row) {
			t.Errorf("docs/deploying.md lacks the row %s", row)
		}
	}
}
