package metrics

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/queue"
)

const (
	// backlogFreshFor keeps whoever can reach /metrics from loading the database.
	backlogFreshFor = time.Second
	backlogTimeout  = 5 * time.Second
)

var (
	databaseUp = prometheus.NewDesc("referee_database_up", "Whether the queues could be read.", nil, nil)
	queueJobs  = prometheus.NewDesc("referee_queue_jobs", "Jobs in a queue, of all processes.", []string{"queue", "state"}, nil)
	queueAge   = prometheus.NewDesc("referee_queue_age_seconds", "How long the oldest job that could run has waited.", []string{"queue"}, nil)
	quotaLeft  = prometheus.NewDesc("referee_github_quota_remaining", "Requests left to the installation that has the fewest.", []string{"resource"}, nil)
	quotaLimit = prometheus.NewDesc("referee_github_quota_limit", "The whole quota of that installation.", []string{"resource"}, nil)
)

// gauges are worked out at each scrape.
type gauges struct {
	backlog backlog
	quota   quota
}

func (g *gauges) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{databaseUp, queueJobs, queueAge, quotaLeft, quotaLimit} {
		out <- desc
	}
}

func (g *gauges) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	for resource, stated := range g.quota.lowest() {
		gauge(quotaLeft, float64(stated.Remaining), resource)
		gauge(quotaLimit, float64(stated.Limit), resource)
	}
	queues, err := g.backlog.recent()
	if err != nil {
		gauge(databaseUp, 0)
		return
	}
	gauge(databaseUp, 1)
	for _, q := range queues {
		gauge(queueJobs, float64(q.Waiting), q.Name, "waiting")
		gauge(queueJobs, float64(q.Running), q.Name, "running")
		gauge(queueJobs, float64(q.Deferred), q.Name, "deferred")
		gauge(queueAge, q.Age.Seconds(), q.Name)
	}
}

// backlog is the last reading of the queues, which all processes share.
type backlog struct {
	read func(context.Context) ([]queue.Backlog, error)

	mu     sync.Mutex
	readAt time.Time
	queues []queue.Backlog
	err    error
}

func (b *backlog) recent() ([]queue.Backlog, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if time.Since(b.readAt) > backlogFreshFor {
		ctx, cancel := context.WithTimeout(context.Background(), backlogTimeout)
		defer cancel()
		b.queues, b.err = b.read(ctx)
		b.readAt = time.Now()
	}
	return b.queues, b.err
}

// quota knows the installation that is nearest to each of its limits.
type quota struct {
	mu   sync.Mutex
	seen map[quotaKey]gh.Quota
}

type quotaKey struct {
	installationID int64
	resource       string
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
	maps.DeleteFunc(q.seen, func(_ quotaKey, stated gh.Quota) bool { return stated.Reset.Before(time.Now()) })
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
