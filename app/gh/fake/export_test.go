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
	for _, in := range g.installations {
		for _, b := range []*budget{&in.requests, &in.uploads} {
			b.resetAt = b.resetAt.Add(-d)
		}
	}
}

// LeaveRequests spends the hour's budget but for n requests.
func (g *GitHub) LeaveRequests(n int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.installations[0].requests = budget{requestsPerHour - n, now().Add(time.Hour)}
}

// AddOtherCheck gives a commit a successful run by another App, and returns its id.
func (r *Repo) AddOtherCheck(sha, name string) int64 {
	r.mu.Lock()
	defer r.mu.Unlock()
	run := r.addRun(scanningAppID, sha)
	run.Name, run.Status, run.Conclusion, run.completedAt = name, statusCompleted, "success", now()
	return run.ID
}

// WaitDeliveries blocks until no delivery is under way in the background.
func (g *GitHub) WaitDeliveries() { g.background.Wait() }
