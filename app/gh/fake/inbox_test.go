package fake_test

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/app/gh/fake/faketest"
)

// newCheckedWorld holds every request against the OpenAPI description, and has two items to a page.
func newCheckedWorld(t *testing.T) (*world, *inbox) {
	t.Helper()
	w := populate(t, faketest.Start(t))
	return w, w.collect(t)
}

// inbox keeps deliveries, once it has held each against GitHub's example of that event.
type inbox struct {
	t   *testing.T
	url string

	mu    sync.Mutex
	kinds []string
	got   []received
}

func (w *world) collect(t *testing.T) *inbox {
	t.Helper()
	in, secret := &inbox{t: t}, []byte(w.App().WebhookSecret)
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, req *http.Request) {
		body, kind := must(github.ValidatePayload(req, secret)), github.WebHookType(req)
		var payload object
		if err := json.Unmarshal(body, &payload); err != nil {
			t.Error(err)
		}
		if action, ok := payload["action"].(string); ok {
			kind += "." + action
		}
		checkAgainstExample(t, kind, payload)
		in.mu.Lock()
		defer in.mu.Unlock()
		in.kinds = append(in.kinds, kind)
		in.got = append(in.got, received{github.DeliveryID(req), string(body), must(github.ParseWebHook(github.WebHookType(req), body))})
	}))
	t.Cleanup(server.Close)
	in.url = server.URL
	w.SetWebhookURL(server.URL)
	return in
}

// take empties the inbox.
func (in *inbox) take() (kinds []string, got []received) {
	in.mu.Lock()
	defer in.mu.Unlock()
	kinds, got, in.kinds, in.got = in.kinds, in.got, nil, nil
	return kinds, got
}

// want takes exactly these events, given as "name.action" with spaces between.
func (in *inbox) want(kinds string) []received {
	in.t.Helper()
	arrived, got := in.take()
	if text := strings.Join(arrived, " "); text != kinds {
		in.t.Fatalf("got the events %q, want %q", text, kinds)
	}
	return got
}

// checkAgainstExample requires the example's top-level keys, and inside them
// the example's JSON type wherever both have a value.
func checkAgainstExample(t *testing.T, kind string, payload object) {
	dir := os.Getenv("REFEREE_TEST_DATA")
	files := must(filepath.Glob(filepath.Join(dir, "github", "webhooks", kind+".*json")))
	if dir == "" || len(files) == 0 || kind == "ping" { // that example is a repository's hook
		return
	}
	var example object
	if err := json.Unmarshal(must(os.ReadFile(files[0])), &example); err != nil {
		t.Error(err)
	}
	optional := []string{"organization", "requester", "repositories"}
	for key := range maps.Keys(example) {
		if _, sent := payload[key]; !sent && !slices.Contains(optional, key) {
			t.Errorf("%s lacks the key %q", kind, key)
		}
	}
	checkTypes(t, kind, payload, example)
}

func checkTypes(t *testing.T, path string, got, example any) {
	// Old examples of installations have Unix times, which today's have not.
	if got == nil || example == nil || strings.HasPrefix(path, "installation") && strings.HasSuffix(path, "_at") {
		return
	}
	gotJSON, exampleJSON := jsonType(got), jsonType(example)
	if gotJSON != exampleJSON {
		t.Errorf("%s is of type %s, and in GitHub's example of type %s", path, gotJSON, exampleJSON)
		return
	}
	if fields, ok := got.(object); ok {
		for key, value := range fields {
			checkTypes(t, path+"/"+key, value, example.(object)[key])
		}
	}
}

func jsonType(value any) string {
	switch value.(type) {
	case object:
		return "object"
	case []any:
		return "array"
	case string:
		return "string"
	case bool:
		return "boolean"
	}
	return "number"
}

// conclude gives a commit a completed run of the check "Audit".
func (w *world) conclude(t *testing.T, sha, conclusion string, buttons ...*github.CheckRunAction) {
	t.Helper()
	got(w.client.Checks.CreateCheckRun(t.Context(), owner, name, github.CreateCheckRunOptions{
		Name: "Audit", HeadSHA: sha, Conclusion: &conclusion, Actions: buttons,
	}))
}
