// Package llm asks a language model for text, over OpenAI's chat completions API or Anthropic's
// messages API.
package llm

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"github.com/mcp-referee/mcp-referee/audit/internal/tokens"
)

const (
	chatPath, messagesPath = "/chat/completions", "/messages"
	maxReplyBytes          = 1 << 20
	attempts               = 3
	// longestWait is the most that a rate limit is waited out for. Wording is not worth more.
	longestWait = 20 * time.Second
	// A model whose answer is cut gets the first of these to reason in, and then the second.
	someReasoning, mostReasoning = 4 << 10, 16 << 10
)

// Client talks to one model. It is not safe for concurrent use.
type Client struct {
	Model, Key string
	// Timeout is for each request.
	Timeout time.Duration
	HTTP    *http.Client
	// Budget is the tokens that are left for questions, reasoning and answers.
	Budget int

	// endpoints holds the addresses that the API may be at, the likeliest first.
	endpoints []*url.URL
	// oldLimitName is for servers that do not know max_completion_tokens.
	oldLimitName bool
	// reasoning is the room that this model has been found to need beyond its answer. Both APIs
	// count reasoning against the limit. It starts at none, since small models refuse a high limit.
	reasoning int
}

// New takes the address of either API's endpoint, or the base below which both may be.
func New(address, model, key string, timeout time.Duration, budget int) (*Client, error) {
	base, err := url.Parse(address)
	if err != nil || base.Host == "" || base.Scheme != "http" && base.Scheme != "https" {
		return nil, errors.New("it is not an http or https URL")
	}
	client := &Client{Model: model, Key: key, Timeout: timeout, Budget: budget}
	// A redirect would take the key and the text to a host that nobody chose.
	client.HTTP = &http.Client{CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse }}
	base.Path = cmp.Or(strings.TrimRight(base.Path, "/"), "/v1")
	switch {
	case strings.HasSuffix(base.Path, chatPath) || strings.HasSuffix(base.Path, messagesPath):
		client.endpoints = []*url.URL{base}
	case strings.Contains(base.Host, "anthropic") || strings.HasPrefix(key, "sk-ant-"):
		client.endpoints = []*url.URL{base.JoinPath(messagesPath), base.JoinPath(chatPath)}
	default:
		client.endpoints = []*url.URL{base.JoinPath(chatPath), base.JoinPath(messagesPath)}
	}
	return client, nil
}

// Question is one exchange with the model.
type Question struct {
	System, User string
	// MaxTokens is the room for the answer alone.
	MaxTokens int
}

// ErrNoAnswer is about one question. After any other error, further questions are of no use.
var ErrNoAnswer = errors.New("declined a question, or gave no answer in the form that was asked for")

var errBudget = errors.New("used up the tokens of `REFEREE_LLM_BUDGET`")

// Ask gives the model's answer, which is whole and not empty. Its error completes the sentence
// "The language model …", and holds neither the address nor anything that the endpoint said.
func (c *Client) Ask(ctx context.Context, question Question) (string, error) {
	asked, answerTokens := tokens.Count(question.System+question.User), question.MaxTokens
	// cutAt is the highest limit that has proved too low.
	for cutAt := 0; ; cutAt = question.MaxTokens {
		question.MaxTokens = min(answerTokens+c.reasoning, c.Budget-asked)
		if question.MaxTokens < answerTokens || question.MaxTokens <= cutAt {
			return "", errBudget
		}
		got, err := c.send(ctx, question)
		if refused, ok := errors.AsType[*refusal](err); ok && refused.status == http.StatusBadRequest && cutAt > 0 {
			return "", cutError(cutAt) // It takes no higher limit.
		} else if err != nil {
			return "", err
		}
		c.Budget -= cmp.Or(got.tokens, asked+question.MaxTokens)
		switch {
		case got.cut && c.reasoning == mostReasoning:
			return "", cutError(question.MaxTokens)
		case got.cut:
			c.reasoning = max(someReasoning, min(4*c.reasoning, mostReasoning))
		case got.text == "":
			return "", ErrNoAnswer
		default:
			return got.text, nil
		}
	}
}

func cutError(limit int) error {
	return fmt.Errorf("did not finish its answer within %d tokens; set `REFEREE_LLM_MODEL` to one that reasons less", limit)
}

// send finds the API's address and dialect, and waits out faults that pass.
func (c *Client) send(ctx context.Context, question Question) (answer, error) {
	for attempt := 1; ; {
		got, err := c.post(ctx, question)
		refused, _ := errors.AsType[*refusal](err)
		switch {
		case refused == nil:
			return got, err
		case refused.status == http.StatusNotFound && len(c.endpoints) > 1:
			c.endpoints = c.endpoints[1:]
		case refused.ofLimitName && !c.oldLimitName && c.reasoning == 0:
			c.oldLimitName = true
		case !refused.passing() || attempt == attempts || refused.retryAfter > longestWait:
			return answer{}, err
		default:
			select {
			case <-time.After(cmp.Or(refused.retryAfter, time.Duration(attempt)*time.Second)):
				attempt++
			case <-ctx.Done():
				return answer{}, ctx.Err()
			}
		}
	}
}

type refusal struct {
	status      int
	retryAfter  time.Duration
	ofLimitName bool
}

func (r *refusal) passing() bool {
	return r.status == http.StatusTooManyRequests || r.status == http.StatusRequestTimeout || r.status >= http.StatusInternalServerError
}

func (r *refusal) Error() string {
	switch r.status {
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Sprintf("refused the key (status %d); check `REFEREE_LLM_KEY`", r.status)
	case http.StatusTooManyRequests:
		return "is over its rate limit (status 429)"
	}
	if r.passing() {
		return fmt.Sprintf("failed (status %d)", r.status)
	}
	return fmt.Sprintf("answered status %d; check `REFEREE_LLM_URL` and `REFEREE_LLM_MODEL`", r.status)
}

type message struct {
	Role    string `json:"role"`
	Content string `json:"content"`
}

// request is the union of what the two APIs take.
type request struct {
	Model               string    `json:"model"`
	System              string    `json:"system,omitempty"`
	Messages            []message `json:"messages"`
	MaxTokens           int       `json:"max_tokens,omitempty"`
	MaxCompletionTokens int       `json:"max_completion_tokens,omitempty"`
}

// exchange puts the question in the dialect of the likeliest endpoint, and gives the status, header and body of the response.
func (c *Client) exchange(ctx context.Context, question Question) (int, http.Header, []byte, error) {
	endpoint, header := c.endpoints[0], http.Header{"Content-Type": {"application/json"}}
	body := request{Model: c.Model, Messages: []message{{"user", question.User}}, MaxTokens: question.MaxTokens}
	keyHeader, key := "Authorization", "Bearer "+c.Key
	if strings.HasSuffix(endpoint.Path, messagesPath) {
		body.System, keyHeader, key = question.System, "X-Api-Key", c.Key
		header.Set("Anthropic-Version", "2023-06-01")
	} else {
		body.Messages = append([]message{{"system", question.System}}, body.Messages...)
		if !c.oldLimitName {
			body.MaxTokens, body.MaxCompletionTokens = 0, question.MaxTokens
		}
	}
	if c.Key != "" {
		header.Set(keyHeader, key)
	}
	encoded, _ := json.Marshal(body) // It is plain data.
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, endpoint.String(), bytes.NewReader(encoded))
	if err != nil {
		return 0, nil, nil, err
	}
	post.Header = header
	response, err := c.HTTP.Do(post)
	if err != nil {
		return 0, nil, nil, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(io.LimitReader(response.Body, maxReplyBytes))
	return response.StatusCode, response.Header, content, err
}

func (c *Client) post(ctx context.Context, question Question) (answer, error) {
	ctx, cancel := context.WithTimeout(ctx, c.Timeout)
	defer cancel()
	status, header, body, err := c.exchange(ctx, question)
	switch {
	case errors.Is(err, context.DeadlineExceeded):
		return answer{}, fmt.Errorf("did not answer within %s, set by `REFEREE_LLM_TIMEOUT`", c.Timeout)
	case err != nil:
		return answer{}, errors.New("could not be reached; check `REFEREE_LLM_URL`")
	case status == http.StatusBadRequest && bytes.Contains(body, []byte("output limit was reached")):
		return answer{cut: true}, nil // OpenAI's way, at times, of saying that no word of the answer fitted.
	case status != http.StatusOK:
		seconds, _ := strconv.ParseUint(header.Get("Retry-After"), 10, 16)
		return answer{}, &refusal{status, time.Duration(seconds) * time.Second, status/100 == 4 && bytes.Contains(body, []byte("max_completion_tokens"))}
	}
	return readReply(body)
}
