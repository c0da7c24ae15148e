package scan

import (
	"strings"
	"testing"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/cause"
	"github.com/mcp-referee/mcp-referee/audit/internal/recipe"
)

func TestABypassedExecutableFailsAPackageThatWasNotTried(t *testing.T) {
	published := &recipe.Package{Package: audit.Package{Registry: audit.RegistryPyPI, Manifest: "pyproject.toml", Executable: "n", Entry: "n:main"}}
	notTried := &audit.Package{State: audit.PackageNotTried}
	if withBypassed(notTried, published) != notTried {
		t.Error("a sound executable is blamed")
	}
	published.Bypassed = ".venv/bin/n"
	found := cause.Findings(t.TempDir(), &audit.Snapshot{Package: withBypassed(notTried, published)})
	if len(found) != 1 || found[0].Rule != audit.RulePackageBroken || !strings.Contains(found[0].Message, "`n:main`") {
		t.Errorf("findings: %+v", found)
	}
}

func TestAChangeThatEndsTheInstalledRunIsToldOf(t *testing.T) {
	p := pair{Head: &audit.Snapshot{Name: "n", Catalog: &audit.MaskedCatalog{}}, foundAtBase: &recipe.Server{}}
	if notices := p.packageNotices(); notices != nil {
		t.Errorf("for a project that was always private: %q", notices)
	}
	if p.foundAtBase.Package = new(recipe.Package); len(p.packageNotices()) != 1 {
		t.Errorf("notices: %q", p.packageNotices())
	}
}
