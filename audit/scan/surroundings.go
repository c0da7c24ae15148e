package scan

import (
	"os"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/files"
	"github.com/mcp-referee/mcp-referee/audit/internal/secret"
)

// Base gives the report's nth server as the base has it, judged alone. It is nil unless it was audited there.
func (r *Result) Base(server int) *audit.Server {
	if server >= len(r.pairs) {
		return nil
	}
	base := r.pairs[server].base
	if base == nil || base.Catalog == nil || base.Failure != nil {
		return nil
	}
	return new(audit.Compare(base, nil, r.scanner.Policy))
}

// SourceLines gives the lines of a source file with its secrets masked. The sources must still be
// there. It gives none for a symlink, a large file, or one whose lines the masks would renumber.
func (r *Result) SourceLines(file string) []string {
	const maxBytes = 512 << 10
	root, err := os.OpenRoot(r.root)
	if err != nil {
		return nil
	}
	defer root.Close()
	content, err := files.Read(root, file, maxBytes)
	if err != nil {
		return nil
	}
	source := strings.TrimPrefix(string(content), "\ufeff")
	masked := secret.Mask(source)
	if strings.Count(masked, "\n") != strings.Count(source, "\n") {
		return nil
	}
	return strings.Split(strings.TrimSuffix(masked, "\n"), "\n")
}
