package audit

import (
	"encoding/json"
	"slices"

	"github.com/mcp-referee/mcp-referee/audit/internal/parallel"
	"github.com/mcp-referee/mcp-referee/audit/internal/secret"
)

// Masked gives a copy of the catalog with a mask in place of each credential. It lints as the
// catalog itself does, so whatever is shown or kept can be made from it.
func (c *Catalog) Masked() *Catalog {
	if c == nil {
		return c
	}
	masked := *c
	for _, value := range []*json.RawMessage{&masked.ServerInfo, &masked.ProtocolVersion, &masked.Capabilities, &masked.Instructions} {
		*value = secret.MaskJSON(*value)
	}
	for _, kind := range ListKinds() {
		*masked.List(kind) = parallel.Map(*c.List(kind), func(_ int, item json.RawMessage) json.RawMessage { return secret.MaskJSON(item) })
	}
	if c.Observations != nil {
		observed := *c.Observations
		observed.StdoutNoise, observed.OtherEra = slices.Clone(observed.StdoutNoise), observed.OtherEra.Masked()
		for i, line := range observed.StdoutNoise {
			observed.StdoutNoise[i] = secret.MaskOutput(line)
		}
		masked.Observations = &observed
	}
	return &masked
}
