package scan

import (
	"time"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/secret"
)

// Step is one piece of the work of building a checkout. Its texts come from the repository.
type Step struct {
	// Server is the name on the head, also for the base of a server that is renamed.
	Server string `json:"server"`
	// Side is "head" or "base".
	Side string `json:"side"`
	// Stage is install, build or start, which includes listing. A catalog from the cache is list.
	Stage   audit.Stage   `json:"stage"`
	Command string        `json:"command,omitempty"`
	Took    time.Duration `json:"took,omitempty"`
	Failed  bool          `json:"failed,omitempty"`
	// Cached means that the cache stood in for the work.
	Cached bool `json:"cached,omitempty"`
	// Online means that it could reach package registries, so that its output may tell of the host's.
	Online bool `json:"online,omitempty"`
	// Log is the end of the output, with secrets masked.
	Log string `json:"log,omitempty"`
}

// record adds a step to the audit's, where those are kept.
func (j *buildJob) record(step Step) {
	if j.steps != nil {
		step.Server, step.Side, step.Command, step.Log = j.stepsOf, j.side, secret.Mask(step.Command), secret.Mask(step.Log)
		*j.steps = append(*j.steps, step)
	}
}
