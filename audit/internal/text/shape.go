package text

import "github.com/mcp-referee/mcp-referee/audit/internal/secret"

// LogShape is the same for two masked lines that earn the same findings.
func LogShape(line string) string {
	shape := WithoutVaryingParts(line)
	for _, masked := range secret.MaskedIn(line) {
		shape += masked.Mask
	}
	return shape
}
