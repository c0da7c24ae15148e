package mcp

import (
	"fmt"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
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
	lines []string
	// shapes gives the line that was kept for each.
	shapes    map[string]string
	trueMasks audit.TrueMasks
	// overflowed fails the audit, since a line that was dropped could be a new one.
	overflowed bool
}

func (n *noise) add(line string, masks secret.Masks) {
	shape := text.LogShape(line)
	switch kept, seen := n.shapes[shape]; {
	case seen:
		// The line that was kept may have only the likeness of a mask where this one has a secret.
		if len(masks) > 0 {
			n.trueMasks.Add(kept, masks)
		}
	case len(n.lines) == maxNoiseLines:
		n.overflowed = true
	default:
		if n.shapes == nil {
			n.shapes = map[string]string{}
		}
		n.lines, n.shapes[shape] = append(n.lines, line), line
		n.trueMasks.Record(line, masks)
	}
}

// shortLine masks a line and cuts it. The masks of secrets in the part that is cut off stay, since each is a finding.
func shortLine(junk []byte) (string, secret.Masks) {
	whole := secret.InspectOutput(strings.ToValidUTF8(string(junk), "\uFFFD"))
	line := text.Shorten(whole.After, maxNoiseLineRunes)
	parts := []string{line}
	for _, cutOff := range whole.Masks[len(whole.Masks.Within(line)):].Secrets() {
		parts = append(parts, cutOff.Mask)
	}
	line = strings.Join(parts, " ")
	return line, whole.Masks.Within(line)
}
