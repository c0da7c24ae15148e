package fake

import (
	"fmt"
	"net/http"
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
// has GitHub's hourly limit.
type RateLimits struct {
	// Off lifts the hourly limit and leaves out its headers, as Enterprise Server does by default.
	Off bool
}

type rateLimits struct {
	RateLimits
	core, sarif budget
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

// spend charges one request, and reports the balance in header.
func (in *Installation) spend(req *http.Request, header http.Header) error {
	in.github.mu.Lock()
	defer in.github.mu.Unlock()
	if in.limits.Off {
		return nil
	}
	b, resource, limit := &in.limits.core, "core", in.requestsPerHour()
	if req.Method == http.MethodPost && strings.HasSuffix(req.URL.Path, "/code-scanning/sarifs") {
		b, resource, limit = &in.limits.sarif, "code_scanning_upload", sarifUploadsPerHour
	}
	allowed := b.take(limit)
	b.report(header, resource, limit)
	if !allowed {
		return refuse(http.StatusForbidden, fmt.Sprintf("API rate limit exceeded for installation ID %d.", in.ID))
	}
	return nil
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
