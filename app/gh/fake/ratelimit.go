package fake

import (
	"cmp"
	"fmt"
	"math"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"
)

const (
	baseRequestsPerHour = 5000
	maxRequestsPerHour  = 12500
	sarifUploadsPerHour = 1000
	// Past this many repositories, each of them adds to the hour's requests.
	smallInstallation = 20
	requestsPerRepo   = 50
)

// RateLimits are an installation's limits, shared by its tokens. The zero value
// has GitHub's hourly limit and no limit on writes.
type RateLimits struct {
	// Off lifts the hourly limit and leaves out its headers, as Enterprise Server does by default.
	Off bool
	// Writes is how many POST requests are allowed in any span of WriteWindow,
	// before a secondary limit. GitHub allows 80 a minute and 500 an hour.
	Writes      int
	WriteWindow time.Duration
}

// Throttle is a rate limit that an installation has just run into.
type Throttle struct {
	// For is how long every request is refused. Zero ends a throttle.
	For time.Duration
	// Secondary leaves requests remaining and sends Retry-After. Otherwise none
	// remain, and X-RateLimit-Reset says when the throttle ends.
	Secondary bool
	// NoRetryAfter leaves that header out, as GitHub may.
	NoRetryAfter bool
	// Status is 403 if zero. GitHub also uses 429.
	Status int
}

type rateLimits struct {
	RateLimits
	core, sarif    budget
	writes         []time.Time
	throttle       Throttle
	throttledUntil time.Time
}

type budget struct {
	used    int
	resetAt time.Time
}

// SetRateLimits replaces the installation's limits.
func (in *Installation) SetRateLimits(limits RateLimits) {
	in.github.mu.Lock()
	defer in.github.mu.Unlock()
	in.limits.RateLimits = limits
}

// Throttle refuses the installation's REST requests for a while. They are recorded as Injected.
func (in *Installation) Throttle(throttle Throttle) {
	in.github.mu.Lock()
	defer in.github.mu.Unlock()
	in.limits.throttle, in.limits.throttledUntil = throttle, time.Now().Add(throttle.For)
}

// spend charges one request, and reports the balance in header.
func (in *Installation) spend(req *http.Request, header http.Header) error {
	in.github.mu.Lock()
	defer in.github.mu.Unlock()
	l, isWrite := &in.limits, req.Method == http.MethodPost
	b, resource, limit := &l.core, "core", in.requestsPerHour()
	if isWrite && strings.HasSuffix(req.URL.Path, "/code-scanning/sarifs") {
		b, resource, limit = &l.sarif, "code_scanning_upload", sarifUploadsPerHour
	}
	spent := &apiError{status: http.StatusForbidden, message: fmt.Sprintf("API rate limit exceeded for installation ID %d.", in.ID)}

	throttled, status := time.Now().Before(l.throttledUntil), cmp.Or(l.throttle.Status, http.StatusForbidden)
	if throttled && !l.throttle.Secondary {
		// The header has whole seconds, and must not name a time that is still refused.
		budget{limit, l.throttledUntil.Add(time.Second - 1)}.report(header, resource, limit)
		spent.status, spent.injected = status, true
		return spent
	}
	if !l.Off {
		allowed := b.take(limit)
		b.report(header, resource, limit)
		if !allowed {
			return spent
		}
	}
	if throttled {
		if !l.throttle.NoRetryAfter {
			setRetryAfter(header, l.throttledUntil)
		}
		return &apiError{status: status, message: secondaryLimitMessage, injected: true}
	}
	if isWrite && l.Writes > 0 {
		return l.spendWrite(header)
	}
	return nil
}

const secondaryLimitMessage = "You have exceeded a secondary rate limit. Please wait a few minutes before you try again."

func (l *rateLimits) spendWrite(header http.Header) error {
	l.writes = slices.DeleteFunc(l.writes, func(at time.Time) bool { return time.Since(at) >= l.WriteWindow })
	if len(l.writes) >= l.Writes {
		setRetryAfter(header, l.writes[0].Add(l.WriteWindow))
		return refuse(http.StatusForbidden, secondaryLimitMessage)
	}
	l.writes = append(l.writes, time.Now())
	return nil
}

func setRetryAfter(header http.Header, until time.Time) {
	header.Set("Retry-After", strconv.Itoa(max(1, int(math.Ceil(time.Until(until).Seconds())))))
}

func (in *Installation) requestsPerHour() int {
	if repos := len(in.repos()); repos > smallInstallation {
		return min(baseRequestsPerHour+repos*requestsPerRepo, maxRequestsPerHour)
	}
	return baseRequestsPerHour
}

func (b *budget) take(limit int) (allowed bool) {
	if !now().Before(b.resetAt) {
		*b = budget{resetAt: now().Add(time.Hour)}
	}
	if b.used >= limit {
		return false
	}
	b.used++
	return true
}

func (b budget) report(header http.Header, resource string, limit int) {
	header.Set("X-RateLimit-Limit", strconv.Itoa(limit))
	header.Set("X-RateLimit-Remaining", strconv.Itoa(max(0, limit-b.used)))
	header.Set("X-RateLimit-Used", strconv.Itoa(b.used))
	header.Set("X-RateLimit-Reset", strconv.FormatInt(b.resetAt.Unix(), 10))
	header.Set("X-RateLimit-Resource", resource)
}
