package metrics

import (
	"context"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/mcp-referee/mcp-referee/app/internal/queue"
)

const (
	// backlogFreshFor keeps whoever can reach /metrics from loading the database.
	backlogFreshFor = time.Second
	backlogTimeout  = 5 * time.Second
)

// BacklogReader reads the queues, which all processes share.
type BacklogReader func(context.Context) ([]queue.Backlog, error)

type backlog struct {
	read          BacklogReader
	up, jobs, age *prometheus.Desc

	mu     sync.Mutex
	readAt time.Time
	queues []queue.Backlog
	err    error
}

func newBacklog(read BacklogReader) *backlog {
	return &backlog{
		read: read,
		up:   prometheus.NewDesc("referee_database_up", "Whether the queues could be read.", nil, nil),
		jobs: prometheus.NewDesc("referee_queue_jobs", "Jobs in a queue, of all processes.", []string{"queue", "state"}, nil),
		age:  prometheus.NewDesc("referee_queue_age_seconds", "How long the oldest job that could run has waited.", []string{"queue"}, nil),
	}
}

func (b *backlog) Describe(out chan<- *prometheus.Desc) {
	out <- b.up
	out <- b.jobs
	out <- b.age
}

func (b *backlog) Collect(out chan<- prometheus.Metric) {
	gauge := func(desc *prometheus.Desc, value float64, labels ...string) {
		out <- prometheus.MustNewConstMetric(desc, prometheus.GaugeValue, value, labels...)
	}
	queues, err := b.recent()
	if err != nil {
		gauge(b.up, 0)
		return
	}
	gauge(b.up, 1)
	for _, q := range queues {
		gauge(b.jobs, float64(q.Waiting), q.Name, "waiting")
		gauge(b.jobs, float64(q.Running), q.Name, "running")
		gauge(b.jobs, float64(q.Deferred), q.Name, "deferred")
		gauge(b.age, q.Age.Seconds(), q.Name)
	}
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
