package gh

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"
)

const (
	maxTries = 4
	// longestWait is the most that a request waits in place; beyond it the job is retried instead.
	longestWait = 30 * time.Second
)

// transport keeps credentials on GitHub's API host, and repeats requests that had no effect.
type transport struct {
	api       *url.URL
	next      http.RoundTripper
	firstWait time.Duration
}

func (t *transport) RoundTrip(request *http.Request) (*http.Response, error) {
	// ghinstallation adds its token to every request, also after a redirect.
	if request.URL.Scheme != t.api.Scheme || request.URL.Host != t.api.Host {
		return nil, fmt.Errorf("refusing to follow GitHub to %s", request.URL.Host)
	}
	wait := t.firstWait
	for try := 1; ; try, wait = try+1, wait*2 {
		response, err := t.next.RoundTrip(request)
		delay, repeat := repeatAfter(request, response, wait)
		if !repeat || try == maxTries || request.Body != nil && request.GetBody == nil {
			return response, err
		}
		if response != nil {
			_ = response.Body.Close()
		}
		if err := sleep(request.Context(), delay); err != nil {
			return nil, err
		}
		if request = request.Clone(request.Context()); request.GetBody != nil {
			if request.Body, err = request.GetBody(); err != nil {
				return nil, err
			}
		}
	}
}

// repeatAfter decides whether to send a request again. response is nil when there was none. A
// write that failed on the way or with a 5xx may have taken effect, so only its job can repeat it.
func repeatAfter(request *http.Request, response *http.Response, backoff time.Duration) (time.Duration, bool) {
	if response == nil || response.StatusCode >= 500 {
		return backoff, request.Method == http.MethodGet
	}
	switch response.StatusCode {
	case http.StatusUnauthorized:
		return backoff, true // A new token can take some seconds to be known everywhere.
	case http.StatusForbidden, http.StatusTooManyRequests:
		seconds, err := strconv.Atoi(response.Header.Get("Retry-After"))
		delay := time.Duration(seconds) * time.Second
		return delay, err == nil && delay <= longestWait
	}
	return 0, false
}

func sleep(ctx context.Context, delay time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(delay):
		return nil
	}
}

// keepMethod refuses a redirect that turns a write into a GET, whose answer would look like success.
func keepMethod(request *http.Request, via []*http.Request) error {
	const mostRedirects = 5
	if request.Method != via[0].Method || len(via) > mostRedirects {
		return errors.New("GitHub redirected the request; the repository may have been renamed")
	}
	return nil
}
