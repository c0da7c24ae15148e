// Package metrics counts what the App does, for Prometheus. No label names a repository, a user or
// an installation, so the series are few and reveal nothing private.
package metrics

import (
	"context"
	"net/http"
	"strconv"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/queue"
)

var (
	requestSeconds = []float64{.005, .01, .025, .05, .1, .25, 1, 5, 10}
	workSeconds    = []float64{.1, .25, .5, 1, 2.5, 5, 10, 30, 60, 120, 300, 600, 1800, 3600}
)

// Metrics are those of one process. It is safe for concurrent use.
type Metrics struct {
	registry *prometheus.Registry

	requests, stages, checks            *prometheus.HistogramVec
	jobs, servers, lookups, apiRequests *prometheus.CounterVec
	gauges                              *gauges
}

// New makes the metrics. readBacklogs is called at a scrape, at most once in a while.
func New(readBacklogs func(context.Context) ([]queue.Backlog, error)) *Metrics {
	registry := prometheus.NewRegistry()
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return promauto.With(registry).NewCounterVec(prometheus.CounterOpts{Name: name, Help: help}, labels)
	}
	histogram := func(name, help string, buckets []float64, labels ...string) *prometheus.HistogramVec {
		return promauto.With(registry).NewHistogramVec(prometheus.HistogramOpts{Name: name, Help: help, Buckets: buckets}, labels)
	}
	m := &Metrics{
		registry:    registry,
		requests:    histogram("referee_http_request_seconds", "Time to answer a request.", requestSeconds, "route", "code"),
		stages:      histogram("referee_stage_seconds", "Time that a stage of an audit took.", workSeconds, "stage"),
		checks:      histogram("referee_check_seconds", "Time from the start of a run to its completed check.", workSeconds, "conclusion"),
		jobs:        counter("referee_job_attempts_total", "Attempts at jobs, by how they ended.", "kind", "result"),
		servers:     counter("referee_servers_total", "Servers that audits met, by outcome.", "outcome"),
		lookups:     counter("referee_cache_lookups_total", "Builds that the cache did or did not save work.", "cache", "result"),
		apiRequests: counter("referee_github_requests_total", "Requests to GitHub's API, by status; 0 had no answer.", "code"),
		gauges:      &gauges{backlog{read: readBacklogs}, quota{seen: map[quotaKey]gh.Quota{}}},
	}
	// A rate misses the first count of a series that was not there before.
	for _, conclusion := range []string{"success", "failure", "neutral", "skipped"} {
		m.checks.WithLabelValues(conclusion)
	}
	m.servers.WithLabelValues(faultOutcome)
	registry.MustRegister(m.gauges, collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	return m
}

// Handler serves the metrics, also while the database does not answer.
func (m *Metrics) Handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{ErrorHandling: promhttp.ContinueOnError})
}

// Answered counts a request to one of the App's routes.
func (m *Metrics) Answered(route string, status int, took time.Duration) {
	m.requests.WithLabelValues(route, strconv.Itoa(status)).Observe(took.Seconds())
}

// JobResult is how an attempt at a job ended.
type JobResult string

// The results.
const (
	JobDone     JobResult = "done"
	JobDeferred JobResult = "deferred"
	JobFailed   JobResult = "failed"
)

// Attempted counts an attempt at a job.
func (m *Metrics) Attempted(kind string, result JobResult) {
	m.jobs.WithLabelValues(kind, string(result)).Inc()
}

// Completed counts a check, and how long its author waited for it.
func (m *Metrics) Completed(conclusion string, waited time.Duration) {
	m.checks.WithLabelValues(conclusion).Observe(waited.Seconds())
}

// Called counts a request to GitHub, and notes what its answer said of the quota.
func (m *Metrics) Called(call gh.Call) {
	m.apiRequests.WithLabelValues(strconv.Itoa(call.Status)).Inc()
	if call.Quota.Limit > 0 {
		m.gauges.quota.note(call.InstallationID, call.Quota)
	}
}
