package gh

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/mcp-referee/mcp-referee/checks/ghapi"
)

const (
	// unstatedWait is GitHub's advice for a limit that names no end. It doubles while the limit holds.
	unstatedWait = time.Minute
	// longestLimit is the span of GitHub's longest quota, so a header that claims more is wrong.
	longestLimit = time.Hour
)

// limitError is a rate limit that lasts too long to sit out.
type limitError struct{ until time.Time }

func (e *limitError) Error() string {
	return fmt.Sprintf("GitHub's rate limit is reached until %s", e.until.UTC().Format(time.TimeOnly+" MST"))
}

// RetryAfter reports whether err comes of a rate limit, and how long to wait before calling again.
func RetryAfter(err error) (time.Duration, bool) {
	limit, ok := errors.AsType[*limitError](err)
	if !ok {
		return 0, false
	}
	return max(time.Until(limit.until), time.Second), true
}

// quota is one of the things that GitHub counts an installation's requests against.
type quota int

const (
	// secondary holds back every request.
	secondary quota = iota
	core
	sarifUploads
	// unmetered requests, which the App makes in its own name, spend no quota of the installation.
	unmetered
	quotas
)

func quotaOf(request *http.Request) quota {
	switch {
	case isMint(request):
		return unmetered
	case request.Method == http.MethodPost && strings.HasSuffix(request.URL.Path, "/code-scanning/sarifs"):
		return sarifUploads
	}
	return core
}

// limits remembers until when an installation is limited, for all of its jobs: calling on risks a ban.
type limits struct {
	mu    sync.Mutex
	until [quotas]time.Time
	// backoff is the last wait for a limit that named no end, until a write gets through.
	backoff time.Duration
}

// end gives the time from which the request may be sent.
func (l *limits) end(request *http.Request) time.Time {
	l.mu.Lock()
	defer l.mu.Unlock()
	return later(l.until[secondary], l.until[quotaOf(request)])
}

// observe notes what an answer says of the limits, and reports whether one refused the request.
// errorBody is the body of an answer that is an error.
func (l *limits) observe(request *http.Request, response *http.Response, errorBody []byte, now time.Time) (refused bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	hold := func(q quota, wait time.Duration) { l.until[q] = later(l.until[q], now.Add(min(wait, longestLimit))) }
	retryAfter, err := strconv.ParseUint(response.Header.Get("Retry-After"), 10, 31)
	reset, spent := untilReset(response.Header, now)
	stated := err == nil

	refused = ghapi.IsRateLimit(response.StatusCode, string(errorBody)) || response.StatusCode == http.StatusForbidden && (stated || spent)
	switch {
	case refused && stated:
		hold(secondary, time.Duration(retryAfter)*time.Second)
	case spent:
		hold(quotaOf(request), reset)
	case refused && !now.Before(l.until[secondary]): // Requests that were refused together count once.
		l.backoff = min(max(unstatedWait, 2*l.backoff), longestLimit)
		hold(secondary, l.backoff)
	case response.StatusCode < 300 && request.Method != http.MethodGet && !isMint(request):
		l.backoff = 0
	}
	return refused
}

// untilReset reports whether the quota is spent, and for how long by GitHub's own clock.
func untilReset(header http.Header, now time.Time) (wait time.Duration, spent bool) {
	reset, err := strconv.ParseInt(header.Get("X-RateLimit-Reset"), 10, 64)
	if err != nil || header.Get("X-RateLimit-Remaining") != "0" {
		return 0, false
	}
	if date, err := http.ParseTime(header.Get("Date")); err == nil {
		now = date
	}
	return max(time.Unix(reset, 0).Sub(now), time.Second), true
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}
