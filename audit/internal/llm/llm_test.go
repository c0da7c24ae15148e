package llm

import (
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mcp-referee/mcp-referee/audit/internal/llm/llmtest"
)

func ask(t *testing.T, address, model, key string, timeout time.Duration) string {
	t.Helper()
	client, err := New(address, model, key, timeout)
	if err != nil {
		t.Fatal(err)
	}
	answer, err := client.Ask(t.Context(), Question{System: "Shout.", User: "hello", MaxTokens: 10})
	if err != nil {
		return err.Error()
	}
	return answer
}

func TestEitherAPIIsFoundFromAnyFormOfItsAddress(t *testing.T) {
	for _, api := range []llmtest.API{llmtest.OpenAI, llmtest.Anthropic} {
		server := llmtest.Start(t, api, strings.ToUpper)
		for _, path := range []string{"", "/v1/", string(api)} {
			if got := ask(t, server.URL+path, llmtest.Model, llmtest.Key, time.Minute); got != "HELLO" {
				t.Errorf("%s at %q: %s", api, path, got)
			}
		}
		if got := ask(t, server.URL, llmtest.Model, "wrong", time.Minute); !strings.Contains(got, "check `REFEREE_LLM_KEY`") {
			t.Errorf("%s with a wrong key: %s", api, got)
		}
		if got := ask(t, server.URL, "other", llmtest.Key, time.Minute); !strings.Contains(got, "`REFEREE_LLM_MODEL`") {
			t.Errorf("%s with a wrong model: %s", api, got)
		}
	}
}

func TestFaults(t *testing.T) {
	limited, overloaded := llmtest.Refusal(http.StatusTooManyRequests, "1", "Slow down"), llmtest.Refusal(529, "1", "Overloaded")
	for name, test := range map[string]struct {
		faults  []http.HandlerFunc
		timeout time.Duration
		want    string
	}{
		"a rate limit that passes": {[]http.HandlerFunc{limited, overloaded}, time.Minute, "HELLO"},
		"one that stays":           {[]http.HandlerFunc{limited, limited, limited}, time.Minute, "over its rate limit"},
		"one that lasts an hour":   {[]http.HandlerFunc{llmtest.Refusal(http.StatusTooManyRequests, "3600", "")}, time.Minute, "over its rate limit"},
		"a web page":               {[]http.HandlerFunc{func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, "<html>") }}, time.Minute, "neither OpenAI's nor Anthropic's"},
		"a redirect":               {[]http.HandlerFunc{http.RedirectHandler(string(llmtest.OpenAI), http.StatusTemporaryRedirect).ServeHTTP}, time.Minute, "status 307"},
		"silence": {[]http.HandlerFunc{func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		}}, 50 * time.Millisecond, "did not answer within 50ms"},
		"an older server": {[]http.HandlerFunc{llmtest.Refusal(http.StatusBadRequest, "", "Unknown field max_completion_tokens"), func(w http.ResponseWriter, _ *http.Request) {
			_, _ = io.WriteString(w, `{"choices":[{"message":{"content":"OLD"}}]}`)
		}}, time.Minute, "OLD"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := llmtest.Start(t, llmtest.OpenAI, strings.ToUpper)
			server.Fail(test.faults...)
			if got := ask(t, server.URL, llmtest.Model, llmtest.Key, test.timeout); !strings.Contains(got, test.want) {
				t.Errorf("got %q, want %q", got, test.want)
			}
		})
	}
}
