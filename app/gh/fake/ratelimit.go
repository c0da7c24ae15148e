package fake

import (
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

type budgetKind int

const (
	coreBudget budgetKind = iota
	sarifBudget
)

// budgetLimits are the installation's requests per hour, shared by its tokens.
var budgetLimits = [...]struct {
	resource string
	requests int
}{
	coreBudget:  {"core", 5000},
	sarifBudget: {"code_scanning_upload", 1000},
}

type budget struct {
	used    int
	resetAt time.Time
}

func budgetFor(req *http.Request) budgetKind {
	if req.Method == http.MethodPost && strings.HasSuffix(req.URL.Path, "/code-scanning/sarifs") {
		return sarifBudget
	}
	return coreBudget
}

// spend charges one request, and reports the balance in header.
func (g *GitHub) spend(kind budgetKind, header http.Header) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	limit, b := budgetLimits[kind], &g.budgets[kind]
	if !now().Before(b.resetAt) {
		*b = budget{resetAt: now().Add(time.Hour)}
	}
	exhausted := b.used >= limit.requests
	if !exhausted {
		b.used++
	}
	header.Set("X-RateLimit-Limit", strconv.Itoa(limit.requests))
	header.Set("X-RateLimit-Remaining", strconv.Itoa(limit.requests-b.used))
	header.Set("X-RateLimit-Used", strconv.Itoa(b.used))
	header.Set("X-RateLimit-Reset", strconv.FormatInt(b.resetAt.Unix(), 10))
	header.Set("X-RateLimit-Resource", limit.resource)
	if exhausted {
		return refuse(http.StatusForbidden, fmt.Sprintf("API rate limit exceeded for installation ID %d.", installationID))
	}
	return nil
}
