package fake

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

// The hourly limits of an installation, shared by its tokens. GitHub raises the first for one with over 20 repositories.
const (
	requestsPerHour     = 5000
	sarifUploadsPerHour = 1000
)

type budget struct {
	used    int
	resetAt time.Time
}

// LiftRateLimits ends the hourly limits and leaves out their headers, as Enterprise Server does by default.
func (in *Installation) LiftRateLimits() {
	in.github.mu.Lock()
	defer in.github.mu.Unlock()
	in.unlimited = true
}

// spend charges one request, and reports the balance in header.
func (in *Installation) spend(req *http.Request, header http.Header) (err error) {
	in.github.mu.Lock()
	defer in.github.mu.Unlock()
	if in.unlimited {
		return nil
	}
	b, resource, limit := &in.requests, "core", requestsPerHour
	if req.Method == http.MethodPost && strings.HasSuffix(req.URL.Path, "/code-scanning/sarifs") {
		b, resource, limit = &in.uploads, "code_scanning_upload", sarifUploadsPerHour
	}
	if !now().Before(b.resetAt) {
		*b = budget{resetAt: now().Add(time.Hour)}
	}
	if b.used < limit {
		b.used++
	} else {
		err = refuse(http.StatusForbidden, fmt.Sprintf("API rate limit exceeded for installation ID %d.", in.ID))
	}
	header.Set("X-RateLimit-Limit", strconv.Itoa(limit))
	header.Set("X-RateLimit-Remaining", strconv.Itoa(limit-b.used))
	header.Set("X-RateLimit-Reset", strconv.FormatInt(b.resetAt.Unix(), 10))
	header.Set("X-RateLimit-Resource", resource)
	return err
}
