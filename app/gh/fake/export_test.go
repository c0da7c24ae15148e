package fake

import "time"

var (
	ProcessSARIF = processSARIF
	UnpackSARIF  = unpackSARIF
)

// Age makes every token and rate limit window older by d.
func (g *GitHub) Age(d time.Duration) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, t := range g.tokens {
		t.expiresAt = t.expiresAt.Add(-d)
	}
	for i := range g.budgets {
		g.budgets[i].resetAt = g.budgets[i].resetAt.Add(-d)
	}
}

// LeaveRequests spends the hour's budget but for n requests.
func (g *GitHub) LeaveRequests(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.budgets[coreBudget] = budget{budgetLimits[coreBudget].requests - n, now().Add(time.Hour)}
}
