package mcp

import (
	"fmt"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/secret"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

const (
	maxNoiseLines     = 20_000
	maxNoiseLineRunes = 500
)

var errNoise = fmt.Errorf("%w limit of %d different lines on stdout that are not JSON-RPC", errLimit, maxNoiseLines)

// noise is what a server wrote to stdout that is not JSON-RPC.
type noise struct {
	// lines has one line for each of shapes, so that one statement in a loop cannot fill it.
	lines  []string
	shapes map[string]bool
	// overflowed fails the audit, since a line that was dropped could be a new one.
	overflowed bool
}

func (n *noise) add(line string) {
	shape := text.LogShape(line)
	switch {
	case n.shapes[shape]:
	case len(n.lines) == maxNoiseLines:
		n.overflowed = true
	default:
		if n.shapes == nil {
			n.shapes = map[string]bool{}
		}
		n.lines, n.shapes[shape] = append(n.lines, line), true
	}
}

// shortLine masks a line and cuts it. The masks in the part that is cut off stay, since each is a finding.
func shortLine(junk []byte) string {
	whole := secret.MaskOutput(strings.ToValidUTF8(string(junk), "\uFFFD"))
	line := text.Shorten(whole, maxNoiseLineRunes)
	if line == whole {
		return line
	}
	var short strings.Builder
	short.WriteString(line)
	for _, masked := range secret.MaskedIn(whole)[len(secret.MaskedIn(line)):] {
		short.WriteString(" " + masked.Mask)
	}
	return short.String()
}
