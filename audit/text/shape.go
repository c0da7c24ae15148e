package text

import (
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/secret"
)

// LogShape is the same for two masked lines that earn the same findings.
func LogShape(line string) string {
	parts := []string{WithoutVaryingParts(line)}
	for _, masked := range secret.ReadMasks(line).Secrets() {
		parts = append(parts, masked.Mask)
	}
	return strings.Join(parts, " ")
}
