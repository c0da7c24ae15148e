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
	client, err := New(address, model, key, timeout, 50_000)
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

func TestAReasoningModelGetsRoomToAnswer(t *testing.T) {
	for name, test := range map[string]struct {
		reasoning, mostTokens, budget int
		want                          string
		requests                      int
	}{
		"no reasoning":         {0, 10, 50_000, "HELLO", 2},
		"cut in the answer":    {9, 0, 50_000, "HELLO", 3},
		"cut before it":        {1400, 0, 50_000, "HELLO", 3},
		"long reasoning":       {9000, 0, 50_000, "HELLO", 4},
		"charged what it used": {1400, 0, 3000, "HELLO", 3},
		"endless reasoning":    {1 << 20, 0, 50_000, "within 16394 tokens", 3},
		"a low ceiling":        {1400, 1000, 50_000, "within 10 tokens", 1},
		"a small budget":       {1400, 0, 1000, "`REFEREE_LLM_BUDGET`", 2},
	} {
		for _, api := range []llmtest.API{llmtest.OpenAI, llmtest.Anthropic} {
			server := llmtest.Start(t, api, strings.ToUpper)
			server.Reasoning, server.MostTokens = test.reasoning, test.mostTokens
			client, err := New(server.URL, llmtest.Model, llmtest.Key, time.Minute, test.budget)
			var got string
			// The second question starts with the room that the first needed.
			for i := 0; i < 2 && err == nil; i++ {
				got, err = client.Ask(t.Context(), Question{System: "Shout.", User: "hello", MaxTokens: 10})
			}
			if err != nil {
				got = err.Error()
			}
			if !strings.Contains(got, test.want) || len(server.Questions()) != test.requests || client.Budget < 0 {
				t.Errorf("%s at %s: %q after %d requests, with %d tokens left", name, api, got, len(server.Questions()), client.Budget)
			}
		}
	}
}

func replies(body string) []http.HandlerFunc {
	return []http.HandlerFunc{func(w http.ResponseWriter, _ *http.Request) { _, _ = io.WriteString(w, body) }}
}

func TestFaults(t *testing.T) {
	limited, overloaded := llmtest.Refusal(http.StatusTooManyRequests, "1", "Slow down"), llmtest.Refusal(529, "1", "Overloaded")
	noRoom := llmtest.Refusal(http.StatusBadRequest, "", "max_tokens or model output limit was reached")
	for name, test := range map[string]struct {
		faults  []http.HandlerFunc
		timeout time.Duration
		want    string
	}{
		"a rate limit that passes": {[]http.HandlerFunc{limited, overloaded}, time.Minute, "HELLO"},
		"one that stays":           {[]http.HandlerFunc{limited, limited, limited}, time.Minute, "over its rate limit"},
		"one that lasts an hour":   {[]http.HandlerFunc{llmtest.Refusal(http.StatusTooManyRequests, "3600", "")}, time.Minute, "over its rate limit"},
		"a web page":               {replies("<html>"), time.Minute, "neither OpenAI's nor Anthropic's"},
		"no room for a word":       {[]http.HandlerFunc{noRoom}, time.Minute, "HELLO"},
		"a filter":                 {replies(`{"choices":[{"message":{"content":"HEL"},"finish_reason":"content_filter"}]}`), time.Minute, "declined"},
		"a refusal":                {replies(`{"content":[{"type":"text","text":"HEL"}],"stop_reason":"refusal"}`), time.Minute, "declined"},
		"no content":               {replies(`{"choices":[{"message":{"content":null,"refusal":"No."},"finish_reason":"stop"}]}`), time.Minute, "declined"},
		"only reasoning":           {replies(`{"choices":[{"message":{"content":"<think>{}</think>\n"},"finish_reason":"stop"}]}`), time.Minute, "declined"},
		"a redirect": {[]http.HandlerFunc{http.RedirectHandler(string(llmtest.OpenAI), http.StatusTemporaryRedirect).ServeHTTP}, time.Minute,
			"status 307"},
		"silence": {[]http.HandlerFunc{func(_ http.ResponseWriter, r *http.Request) {
			_, _ = io.Copy(io.Discard, r.Body)
			<-r.Context().Done()
		}}, 50 * time.Millisecond, "did not answer within 50ms"},
		"an older server": {[]http.HandlerFunc{llmtest.Refusal(http.StatusBadRequest, "", "Unknown field max_completion_tokens"),
			func(w http.ResponseWriter, _ *http.Request) {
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
