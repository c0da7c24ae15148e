package metrics

import (
	"time"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/scan"
)

const faultOutcome = string(audit.OutcomeInternalError)

// Fetched counts the time to bring a run's commits from GitHub.
func (m *Metrics) Fetched(took time.Duration) {
	m.stages.WithLabelValues("fetch").Observe(took.Seconds())
}

// Faulted counts an audit that was given up for a fault of ours or of GitHub's.
func (m *Metrics) Faulted() { m.servers.WithLabelValues(faultOutcome).Inc() }

// Audited counts an audit's outcomes, stages and use of the cache.
func (m *Metrics) Audited(result *scan.Result) {
	for _, server := range result.Report.Servers {
		m.servers.WithLabelValues(string(server.Outcome)).Inc()
	}
	type build struct {
		server, side string
		isPackage    bool
	}
	type work struct{ keptCatalog, installed, keptInstall bool }
	builds := map[build]work{}
	for _, step := range result.Steps {
		if !step.Cached {
			m.stages.WithLabelValues(string(step.Stage)).Observe(step.Took.Seconds())
		}
		done, installs := builds[build{step.Server, step.Side, step.Package}], step.Stage == audit.StageInstall
		builds[build{step.Server, step.Side, step.Package}] = work{
			keptCatalog: step.Cached && step.Stage == audit.StageList,
			installed:   done.installed || installs,
			keptInstall: done.keptInstall || installs && step.Cached,
		}
	}
	for of, done := range builds {
		if !of.isPackage {
			m.lookedUp("catalog", done.keptCatalog)
		}
		if done.installed {
			m.lookedUp("dependencies", done.keptInstall)
		}
	}
}

func (m *Metrics) lookedUp(cache string, hit bool) {
	result := "miss"
	if hit {
		result = "hit"
	}
	m.lookups.WithLabelValues(cache, result).Inc()
}
