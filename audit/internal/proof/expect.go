package proof

import (
	"encoding/json"
	"slices"
	"strings"

	jsonpatch "github.com/evanphx/json-patch/v5"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/textdiff"
)

// subject is the item that a finding or a change is about.
type subject struct {
	kind audit.Kind
	name string
}

// Patched gives the catalog as it would be with the fixes of the findings. An item to which
// they do not apply stays as it is.
func Patched(catalog *audit.Catalog, findings []audit.Finding) *audit.Catalog {
	fixes := map[subject][]audit.PatchOp{}
	for _, finding := range findings {
		fixes[subject{finding.Kind, finding.Name}] = append(fixes[subject{finding.Kind, finding.Name}], finding.Fix.Patch...)
	}
	patched := *catalog
	for _, op := range fixes[subject{kind: audit.KindServer}] {
		if op.Path == "/instructions" {
			patched.Instructions = op.Value
		}
	}
	for _, kind := range audit.ListKinds() {
		list := slices.Clone(*catalog.List(kind))
		for i := range list {
			if own := fixes[subject{kind, jsontree.Lenient(list[i]).Get(kind.NameKey()).Text()}]; own != nil {
				list[i] = apply(own, list[i])
			}
		}
		*patched.List(kind) = list
	}
	if catalog.Observations != nil && catalog.Observations.OtherEra != nil {
		observed := *catalog.Observations
		observed.OtherEra = Patched(observed.OtherEra, findings)
		patched.Observations = &observed
	}
	return &patched
}

func apply(operations []audit.PatchOp, item json.RawMessage) json.RawMessage {
	encoded, err := json.Marshal(operations)
	if err != nil {
		return item
	}
	patch, err := jsonpatch.DecodePatch(encoded)
	if err != nil {
		return item
	}
	if patched, err := patch.Apply(item); err == nil {
		return patched
	}
	return item
}

// unexpectedChanges lists how a catalog differs from the one before it, beyond what the fixes say. Changes
// go by meaning, so the defaults and the spellings of an SDK are none.
func unexpectedChanges(before, after *audit.Catalog, fixed []audit.Finding) []audit.Change {
	type textChange struct {
		subject
		diff string
	}
	// An SDK may put the words elsewhere in the item, or also wherever else the declaration is used.
	moved := map[textChange]bool{}
	for _, finding := range fixed {
		for _, op := range finding.Fix.Patch {
			if words := jsontree.Lenient(op.Value); words.IsString() {
				for _, delta := range []textdiff.Delta{{After: words.Text()}, {Before: words.Text()}} {
					moved[textChange{subject{finding.Kind, finding.Name}, delta.Unified()}] = true
				}
			}
		}
	}
	changes := audit.Diff(after.Mask(), Patched(before, fixed).Mask())
	return slices.DeleteFunc(changes, func(change audit.Change) bool {
		isText := strings.HasSuffix(change.Pointer, "/description") || strings.HasSuffix(change.Pointer, "/title")
		return isText && moved[textChange{subject{change.Kind, change.Name}, change.Diff}]
	})
}
