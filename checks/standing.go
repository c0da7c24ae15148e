package checks

import (
	"crypto/sha256"
	"encoding/hex"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
)

// Standing is what an audit knows of which findings remain. The zero value knows nothing, so
// nothing counts as fixed because an audit failed.
type Standing struct {
	// Findings holds the fingerprints of the head's findings, sorted.
	Findings []string `json:"findings,omitempty"`
	// Servers holds a key for each server that was audited, and Complete means that all were.
	Servers  []string `json:"servers,omitempty"`
	Complete bool     `json:"complete,omitempty"`
}

func standing(r audit.Report) Standing {
	known := Standing{Complete: r.Problem == nil}
	for _, server := range r.Servers {
		if server.Outcome != audit.OutcomeAudited {
			known.Complete = false
			continue
		}
		known.Servers = append(known.Servers, serverKey(server.Name))
		for _, finding := range server.Findings {
			if finding.Status != audit.StatusFixed {
				known.Findings = append(known.Findings, finding.Fingerprint(server.Name))
			}
		}
	}
	slices.Sort(known.Findings)
	return known
}

// Fixed reports whether all the findings are known to be gone. server is a [Suggestion]'s.
func (s Standing) Fixed(server string, fingerprints []string) bool {
	return (s.Complete || slices.Contains(s.Servers, server)) && !slices.ContainsFunc(fingerprints, func(fingerprint string) bool {
		_, stands := slices.BinarySearch(s.Findings, fingerprint)
		return stands
	})
}

// serverKey stands for a server's name where no text from the repository may.
func serverKey(name string) string {
	sum := sha256.Sum256([]byte(name))
	return hex.EncodeToString(sum[:8])
}
