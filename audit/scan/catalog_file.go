package scan

import "github.com/mcp-referee/mcp-referee/audit"

// LocateInCatalog puts the findings that have no location on their lines of the catalog file
// itself, for a format that needs a location when there are no sources.
func (r *Result) LocateInCatalog(name string, _ []byte) {
	for s, server := range r.Report.Servers {
		catalog := r.Catalogs[s].Mask()
		for i, finding := range server.Findings {
			if finding.Location == nil && finding.Status != audit.StatusFixed {
				line, precision := catalog.LineOf(finding)
				server.Findings[i].Location = &audit.Location{File: name, Line: line, Precision: precision}
			}
		}
	}
}
