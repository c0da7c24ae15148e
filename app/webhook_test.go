package app

import (
	"crypto/hmac"
	"crypto/sha1"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"net/http"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/mcp-referee/mcp-referee/sandbox/sandboxtest"
)

func sign(algorithm func() hash.Hash, secret, body string) string {
	mac := hmac.New(algorithm, []byte(secret))
	mac.Write([]byte(body))
	return hex.EncodeToString(mac.Sum(nil))
}

func TestWebhookTakesOnlySignedDeliveries(t *testing.T) {
	s := newScene(t)
	secret := s.config.WebhookSecret
	opened := `{"action":"opened","installation":{"id":1},"repository":{"id":1,"name":"r","owner":{"login":"o"}},` +
		`"pull_request":{"number":1,"head":{"sha":"` + strings.Repeat("a", 40) + `"},"base":{"ref":"main"}}}`
	for name, test := range map[string]struct {
		body    string
		headers map[string]string
		status  int
		answer  string
	}{
		"signed":                {opened, nil, 202, "Queued"},
		"form-encoded":          {"payload=" + url.QueryEscape(opened), map[string]string{"Content-Type": "application/x-www-form-urlencoded"}, 202, "Queued"},
		"an unknown event":      {`[]`, map[string]string{"X-GitHub-Event": "novelty"}, 202, "Nothing to do"},
		"unsigned":              {opened, map[string]string{"X-Hub-Signature-256": ""}, 401, "no X-Hub-Signature-256"},
		"SHA-1 alone":           {opened, map[string]string{"X-Hub-Signature-256": "", "X-Hub-Signature": "sha1=" + sign(sha1.New, secret, opened)}, 401, "no X-Hub"},
		"SHA-1 in disguise":     {opened, map[string]string{"X-Hub-Signature-256": "sha1=" + sign(sha1.New, secret, opened)}, 401, "no X-Hub"},
		"another secret":        {opened, map[string]string{"X-Hub-Signature-256": "sha256=" + sign(sha256.New, "", opened)}, 401, "does not match"},
		"without an id":         {opened, map[string]string{"X-GitHub-Delivery": ""}, 400, "X-GitHub-Delivery"},
		"not JSON":              {`{`, nil, 400, "not one of GitHub's"},
		"a repository's hook":   {strings.Replace(opened, "installation", "other", 1), nil, 400, "names no installation"},
		"an option as a commit": {strings.Replace(opened, "aaaa", "--up", 1), nil, 400, "no commit"},
		"a NUL in a branch":     {strings.Replace(opened, "main", `ma\u0000in`, 1), nil, 400, "no branch"},
		"a path as a name":      {strings.Replace(opened, `"r"`, `".."`, 1), nil, 400, "no repository"},
	} {
		request, _ := http.NewRequestWithContext(t.Context(), http.MethodPost, s.webhookURL(), strings.NewReader(test.body))
		request.Header.Set("X-GitHub-Event", "pull_request")
		request.Header.Set("X-GitHub-Delivery", name)
		request.Header.Set("X-Hub-Signature-256", "sha256="+sign(sha256.New, secret, test.body))
		for key, value := range test.headers {
			request.Header.Set(key, value)
		}
		response, err := http.DefaultClient.Do(request)
		s.must(err)
		answer, _ := io.ReadAll(response.Body)
		s.must(response.Body.Close())
		if response.StatusCode != test.status || !strings.Contains(string(answer), test.answer) {
			t.Errorf("%s: %d %s", name, response.StatusCode, answer)
		}
	}

	s.config.WebhookSecret = ""
	if _, err := Start(t.Context(), s.config); err == nil || !strings.Contains(err.Error(), "set REFEREE_WEBHOOK_SECRET too") {
		t.Errorf("starting without a secret: %v", err)
	}
}

func TestWhichOfGitHubsExampleEventsCallForWork(t *testing.T) {
	data := sandboxtest.Data(t, "GitHub's example webhooks")
	paths, _ := filepath.Glob(filepath.Join(data, "github", "webhooks", "*.json"))
	var got []string
	for _, path := range paths {
		body, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		name := strings.TrimSuffix(filepath.Base(path), ".json")
		event, _, _ := strings.Cut(name, ".")
		const anotherApp = -1
		delivery, err := parseEvent("guid", event, body, anotherApp)
		if err != nil {
			t.Errorf("%s: %v", name, err)
		}
		for _, job := range delivery.Jobs {
			got = append(got, name+": "+job.Kind())
		}
	}
	if diff := cmp.Diff([]string{
		"installation.created: survey", "installation.deleted: forget", "installation.new_permissions_accepted: survey", "installation.unsuspend: survey",
		"installation_repositories.added: survey", "installation_repositories.removed: forget", "merge_group.checks_requested: look",
		"pull_request.closed: look", "pull_request.edited_base.derived: look", "pull_request.opened: look", "pull_request.ready_for_review: look",
		"pull_request.reopened: look", "pull_request.synchronize: look", "push.branch: look",
	}, got); diff != "" {
		t.Error(diff)
	}
}
