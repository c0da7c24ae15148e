package checks

import (
	"fmt"
	"maps"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// Packages is what is known of a default branch's packages, by server. It is stored as JSON.
type Packages map[string]PackageHistory

// PackageHistory is what is known of one package.
type PackageHistory struct {
	// Fault tells one way of being broken from another. It is empty for a package that is not known to be.
	Fault string `json:"fault,omitempty"`
	// WorkedAt is the commit at which it last worked, with the Resolved versions.
	WorkedAt string            `json:"workedAt,omitempty"`
	Resolved map[string]string `json:"resolved,omitempty"`
}

// BreaksThePackage reports whether a finding says that the installed package fails its users.
func BreaksThePackage(f audit.Finding) bool {
	return f.IsOfInstalledRun() && f.Rule != audit.RulePackageWritableFolder
}

func packageFaults(server audit.Server) []audit.Finding {
	return slices.DeleteFunc(slices.Clone(server.Findings), func(f audit.Finding) bool { return !BreaksThePackage(f) })
}

// After gives what is known once a commit has been audited without a base. What the audit could not tell stays as it was.
func (p Packages) After(r audit.Report, commit string) Packages {
	after := Packages{}
	for _, server := range r.Servers {
		history, known := p[server.Name]
		switch faults := packageFaults(server); {
		case server.Failure != nil && known: // Without a lockfile, a release breaks the checkout too.
			history.Fault = "checkout " + string(server.Failure.Stage)
		case server.Package == nil || server.Package.Registry == audit.RegistryGo: // Go takes no later release by itself.
			continue
		case len(faults) > 0:
			history.Fault = text.Digest(fmt.Sprint(faults[0].Rule, faults[0].Digest, faults[0].Occurrences))
		case server.Package.State == audit.PackageWorks:
			history = PackageHistory{WorkedAt: commit, Resolved: server.Package.Resolved}
		case !known:
			continue
		}
		after[server.Name] = history
	}
	return after
}

// Differs reports whether any package has another result than before. A new one counts as having worked.
func (p Packages) Differs(before Packages) bool {
	return !maps.Equal(p.Faults(), p.WithFaultsOf(before).Faults())
}

// Faults gives those of the packages that are broken.
func (p Packages) Faults() map[string]string {
	faults := map[string]string{}
	for name, history := range p {
		if history.Fault != "" {
			faults[name] = history.Fault
		}
	}
	return faults
}

// WithFaultsOf gives the packages with the results that they had before.
func (p Packages) WithFaultsOf(before Packages) Packages {
	return p.withFaults(func(name string) string { return before[name].Fault })
}

// Untold gives the packages after a check that showed no result, so that any result differs.
func (p Packages) Untold() Packages { return p.withFaults(func(string) string { return "unknown" }) }

func (p Packages) withFaults(of func(name string) string) Packages {
	changed := Packages{}
	for name, history := range p {
		history.Fault = of(name)
		changed[name] = history
	}
	return changed
}
