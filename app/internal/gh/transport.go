package gh

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/mcp-referee/mcp-referee/audit/wait"
)

const (
	maxTries  = 4
	firstWait = 500 * time.Millisecond
	// longestWait is the most that a request waits in place; beyond it the job sleeps instead.
	longestWait       = 30 * time.Second
	maxErrorBodyBytes = 1 << 20
)

// clock lets tests pass time without waiting.
type clock struct {
	now   func() time.Time
	sleep func(context.Context, time.Duration) error
}

var realClock = clock{time.Now, wait.For}

// transport keeps credentials on GitHub's API host, keeps to one installation's rate limits, and
// repeats the requests that cannot take effect twice.
type transport struct {
	*App
	installationID int64
	limits         *limits
}

func (t transport) RoundTrip(request *http.Request) (*http.Response, error) {
	// The credential is added to every request, also after a redirect.
	if request.URL.Scheme != t.api.Scheme || request.URL.Host != t.api.Host {
		return nil, fmt.Errorf("refusing to follow GitHub to %s", request.URL.Host)
	}
	deadline := t.clock.now().Add(longestWait)
	for try, backoff := 1, firstWait; ; try, backoff = try+1, backoff*2 {
		if err := t.waitOutLimit(request, deadline); err != nil {
			return nil, err
		}
		if err := checkGuard(request); err != nil {
			return nil, err
		}
		response, limited, err := t.send(request)
		failed := err != nil || response.StatusCode >= 500
		switch {
		case limited && try == maxTries:
			return nil, &limitError{later(t.limits.end(request), t.clock.now().Add(unstatedWait))}
		case limited:
		case !failed || !isIdempotent(request) || try == maxTries:
			return response, err
		default:
			if err := t.clock.sleep(request.Context(), backoff); err != nil {
				return nil, err
			}
		}
		if request, err = rewound(request); err != nil {
			return nil, err
		}
	}
}

func (t transport) waitOutLimit(request *http.Request, deadline time.Time) error {
	for {
		end, now := t.limits.end(request), t.clock.now()
		if !end.After(now) {
			return nil
		}
		if end.After(deadline) {
			return &limitError{end}
		}
		if err := t.clock.sleep(request.Context(), end.Sub(now)); err != nil {
			return err
		}
	}
}

// send makes one request. The body of an answer that is an error is in memory, and needs no closing.
func (t transport) send(request *http.Request) (response *http.Response, limited bool, err error) {
	response, err = t.network.RoundTrip(request)
	if t.called != nil {
		t.called(callOf(t.installationID, request, response))
	}
	if err != nil {
		return nil, false, err
	}
	var errorBody []byte
	if response.StatusCode >= 400 {
		errorBody, _ = io.ReadAll(io.LimitReader(response.Body, maxErrorBodyBytes)) // The status says enough without it.
		_ = response.Body.Close()
		response.Body = io.NopCloser(bytes.NewReader(tokenPattern.ReplaceAll(errorBody, []byte(tokenMask))))
	}
	limited = t.limits.observe(request, response, errorBody, t.clock.now())
	// With this header go-github would keep limits of its own, and refuse calls with its own error.
	response.Header.Del("X-RateLimit-Reset")
	// A renamed repository redirects. On these two statuses net/http would turn a write into a GET.
	if response.StatusCode == http.StatusMovedPermanently || response.StatusCode == http.StatusFound {
		response.StatusCode = http.StatusTemporaryRedirect
	}
	return response, limited, nil
}

// isIdempotent is false of most writes: one that failed on the way or with a 5xx may have taken
// effect, so only its job, which reads first, can repeat it.
func isIdempotent(request *http.Request) bool {
	return request.Method == http.MethodGet || request.Method == http.MethodDelete || isMint(request)
}

func isMint(request *http.Request) bool {
	return request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/access_tokens")
}

// rewound gives a copy of a request with its body unread. Over HTTP/2 a repeat is otherwise empty.
func rewound(request *http.Request) (_ *http.Request, err error) {
	request = request.Clone(request.Context())
	if request.GetBody != nil {
		request.Body, err = request.GetBody()
	} else if request.Body != nil && request.Body != http.NoBody {
		err = errors.New("the request's body cannot be sent again")
	}
	return request, err
}

// keepMethod refuses a redirect that turns a write into a GET, whose answer would look like success.
func keepMethod(request *http.Request, via []*http.Request) error {
	const maxRedirects = 5
	if request.Method != via[0].Method || len(via) > maxRedirects {
		return errors.New("GitHub redirected the request in a way that cannot be followed; the repository may have been renamed")
	}
	return nil
}

type guardKey struct{}

// GuardWrites gives a context whose requests change nothing on GitHub unless allowed says so, right before each.
func GuardWrites(ctx context.Context, allowed func(context.Context) error) context.Context {
	return context.WithValue(ctx, guardKey{}, allowed)
}

func checkGuard(request *http.Request) error {
	allowed, guarded := request.Context().Value(guardKey{}).(func(context.Context) error)
	if !guarded || request.Method == http.MethodGet || isMint(request) {
		return nil
	}
	return allowed(request.Context())
}

// timeLimited bounds a request together with the reading of its answer. http.Client's own Timeout
// holds a goroutine until the body is closed, which go-github never does for an error.
type timeLimited struct {
	next  http.RoundTripper
	limit time.Duration
}

func (t timeLimited) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(request.Context(), t.limit)
	defer cancel()
	response, err := t.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	return response, nil
}
