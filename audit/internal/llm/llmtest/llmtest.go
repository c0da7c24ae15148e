// Package llmtest stands in for a language model. It speaks OpenAI's or Anthropic's API, and
// refuses what those refuse.
package llmtest

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
)

// The model's name and the key that the server takes.
const (
	Model = "test-model"
	Key   = "test-key"
)

// API is the path of the one endpoint that a server has.
type API string

// The two APIs.
const (
	OpenAI    API = "/v1/chat/completions"
	Anthropic API = "/v1/messages"
)

// Server is a model that answers with a function of the user's message.
type Server struct {
	*httptest.Server
	// Reasoning is the tokens that the model spends before each answer. They count against the
	// request's limit, and an answer that does not fit is cut, perhaps to nothing, with status 200.
	Reasoning int
	// MostTokens, if set, is the highest limit that a request may ask for.
	MostTokens int

	api    API
	answer func(user string) string

	mu        sync.Mutex
	faults    []http.HandlerFunc
	questions []string
}

// Start serves until the test ends.
func Start(t testing.TB, api API, answer func(user string) string) *Server {
	s := &Server{api: api, answer: answer}
	routes := http.NewServeMux()
	routes.HandleFunc("POST "+string(api), s.serve)
	s.Server = httptest.NewServer(routes)
	t.Cleanup(s.Close)
	return s
}

// Fail has each of the handlers answer one of the next requests.
func (s *Server) Fail(handlers ...http.HandlerFunc) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.faults = append(s.faults, handlers...)
}

// Refusal answers with an error in the shape that both APIs share.
func Refusal(status int, retryAfter, message string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		if retryAfter != "" {
			w.Header().Set("Retry-After", retryAfter)
		}
		w.WriteHeader(status)
		fmt.Fprintf(w, `{"type":"error","error":{"type":"error","message":%q}}`, message)
	}
}

// Questions lists the user's messages that were answered.
func (s *Server) Questions() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.questions
}

type request struct {
	Model    string
	System   string
	Messages []struct{ Role, Content string }
	// OpenAI's newer models refuse the first of these, and Anthropic knows no other.
	MaxTokens           int `json:"max_tokens"`
	MaxCompletionTokens int `json:"max_completion_tokens"`
}

func (s *Server) serve(w http.ResponseWriter, r *http.Request) {
	var asked request
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	err := decoder.Decode(&asked)
	if handler := s.objection(r, asked, err); handler != nil {
		handler(w, r)
		return
	}
	const bytesPerToken = 4
	user := asked.Messages[len(asked.Messages)-1].Content
	text, finish, stop := s.answer(user), "stop", "end_turn"
	read, written := len(user)/bytesPerToken, s.Reasoning+(len(text)+bytesPerToken-1)/bytesPerToken
	if written > asked.limit() {
		text, finish, stop, written = text[:max(0, asked.limit()-s.Reasoning)*bytesPerToken], "length", "max_tokens", asked.limit()
	}
	answer, _ := json.Marshal(text)
	if s.api == OpenAI {
		fmt.Fprintf(w, `{"object":"chat.completion","choices":[{"index":0,"message":{"role":"assistant","content":%s},"finish_reason":%q}],`, answer, finish)
		fmt.Fprintf(w, `"usage":{"prompt_tokens":%d,"completion_tokens":%d,"total_tokens":%d}}`, read, written, read+written)
		return
	}
	blocks := `{"type":"thinking","thinking":"{}"}`
	if text != "" {
		blocks += fmt.Sprintf(`,{"type":"text","text":%s}`, answer)
	}
	fmt.Fprintf(w, `{"type":"message","role":"assistant","content":[%s],"stop_reason":%q,`, blocks, stop)
	fmt.Fprintf(w, `"usage":{"input_tokens":%d,"output_tokens":%d}}`, read, written)
}

func (r request) limit() int { return cmp.Or(r.MaxTokens, r.MaxCompletionTokens, math.MaxInt) }

func (s *Server) objection(r *http.Request, asked request, malformed error) http.HandlerFunc {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch anthropic := s.api == Anthropic; {
	case len(s.faults) > 0:
		fault := s.faults[0]
		s.faults = s.faults[1:]
		return fault
	case anthropic && r.Header.Get("X-Api-Key") != Key, !anthropic && r.Header.Get("Authorization") != "Bearer "+Key:
		return Refusal(http.StatusUnauthorized, "", "Incorrect API key provided")
	case malformed != nil || r.Header.Get("Content-Type") != "application/json" || len(asked.Messages) == 0:
		return Refusal(http.StatusBadRequest, "", "The body is not valid")
	case asked.Model != Model:
		return Refusal(http.StatusNotFound, "", "The model does not exist")
	case anthropic && (r.Header.Get("Anthropic-Version") == "" || asked.MaxTokens == 0 || asked.MaxCompletionTokens != 0 || asked.Messages[0].Role != "user"):
		return Refusal(http.StatusBadRequest, "", "A required field is missing, or an extra one is not permitted")
	case !anthropic && (asked.System != "" || asked.MaxTokens != 0):
		return Refusal(http.StatusBadRequest, "", "Unsupported parameter")
	case s.MostTokens > 0 && max(asked.MaxTokens, asked.MaxCompletionTokens) > s.MostTokens:
		return Refusal(http.StatusBadRequest, "", "max_tokens or max_completion_tokens is too large for this model")
	}
	s.questions = append(s.questions, asked.Messages[len(asked.Messages)-1].Content)
	return nil
}
