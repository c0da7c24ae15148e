package metrics

import (
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
)

// Called counts a request to GitHub, and notes what its answer said of the quota.
func (m *Metrics) Called(call gh.Call) {
	m.apiRequests.WithLabelValues(strconv.Itoa(call.Status)).Inc()
	if call.Quota.Limit > 0 {
		m.quota.note(call.InstallationID, call.Quota)
	}
}

// quota reports the installation that is nearest to each of its limits.
type quota struct {
	now              func() time.Time
	remaining, limit *prometheus.Desc

	mu   sync.Mutex
	seen map[quotaKey]gh.Quota
}

type quotaKey struct {
	installationID int64
	resource       string
}

func newQuota(now func() time.Time) *quota {
	labels := []string{"resource"}
	return &quota{
		now: now, seen: map[quotaKey]gh.Quota{},
		remaining: prometheus.NewDesc("referee_github_quota_remaining", "Requests left to the installation that has the fewest.", labels, nil),
		limit:     prometheus.NewDesc("referee_github_quota_limit", "The whole quota of that installation.", labels, nil),
	}
}

func (q *quota) note(installationID int64, stated gh.Quota) {
	q.mu.Lock()
	defer q.mu.Unlock()
	key := quotaKey{installationID, stated.Resource}
	if _, known := q.seen[key]; !known {
		q.dropRenewed() // Without this, the map would grow where nobody scrapes.
	}
	q.seen[key] = stated
}

func (q *quota) dropRenewed() {
	now := q.now()
	maps.DeleteFunc(q.seen, func(_ quotaKey, stated gh.Quota) bool { return stated.Reset.Before(now) })
}

func (q *quota) Describe(out chan<- *prometheus.Desc) {
	out <- q.remaining
	out <- q.limit
}

func (q *quota) Collect(out chan<- prometheus.Metric) {
	for resource, stated := range q.lowest() {
		out <- prometheus.MustNewConstMetric(q.remaining, prometheus.GaugeValue, float64(stated.Remaining), resource)
		out <- prometheus.MustNewConstMetric(q.limit, prometheus.GaugeValue, float64(stated.Limit), resource)
	}
}

func (q *quota) lowest() map[string]gh.Quota {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.dropRenewed()
	lowest := map[string]gh.Quota{}
	for _, stated := range q.seen {
		if other, found := lowest[stated.Resource]; !found || stated.Remaining < other.Remaining {
			lowest[stated.Resource] = stated
		}
	}
	return lowest
}
