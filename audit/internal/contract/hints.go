package contract

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

const (
	readOnlyHint    = "readOnlyHint"
	destructiveHint = "destructiveHint"
	openWorldHint   = "openWorldHint"
)

// hint is an annotation with a value.
type hint struct {
	key   string
	value bool
}

func (h hint) String() string { return fmt.Sprintf("`%s: %t`", h.key, h.value) }

// claimsSafety is true of the value that clients do not assume by themselves.
func (h hint) claimsSafety() bool {
	return h.value != (h.key == destructiveHint || h.key == openWorldHint)
}

func (t *tool) states(h hint) bool {
	stated := t.value.Get("annotations", h.key)
	return stated.IsBool() && stated.IsTrue() == h.value
}

// implicitHints leaves a hint whose value is prescribed to wrongHints.
func (w *terms) implicitHints(t *tool) []audit.Finding {
	if !w.explicit {
		return nil
	}
	var keys []string
	var assumed []hint
	reads := t.states(hint{readOnlyHint, true})
	for _, h := range []hint{{readOnlyHint, false}, {destructiveHint, !reads}, {openWorldHint, true}} {
		if !t.value.Get("annotations", h.key).IsBool() && !slices.ContainsFunc(w.hints, func(given hint) bool { return given.key == h.key }) {
			keys, assumed = append(keys, "`"+h.key+"`"), append(assumed, h)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	fix := t.hintFix("State the hints of tool "+t.label()+" as clients now assume them", assumed)
	fix.Question = "Are these true of the tool? They are only what clients assume, and the contract asks for your word."
	return t.breach(AnnotationsImplicit, "/annotations",
		fmt.Sprintf("The contract expects tool %s to state its hints, but it gives no boolean for %s, so clients have to guess. "+
			"Write `true` or `false` for each.", t.label(), text.List(keys, "or")), fix)
}

func (w *terms) wrongHints(t *tool) []audit.Finding {
	wrong := slices.DeleteFunc(slices.Clone(w.hints), t.states)
	if len(wrong) == 0 {
		return nil
	}
	var expected, actual []string
	fix := t.hintFix("Give tool "+t.label()+" the hints of its contract", wrong)
	cure := "Correct the annotations."
	for _, h := range wrong {
		expected, actual = append(expected, h.String()), append(actual, show(t.value.Get("annotations", h.key))+" for `"+h.key+"`")
		if h.claimsSafety() {
			fix.Question = "Is the tool still as safe as its contract says? Clients may run it without asking."
		}
	}
	if slices.ContainsFunc(wrong, func(h hint) bool { return slices.Contains(w.hints, hint{h.key, !h.value}) }) {
		fix, cure = nil, "Another contract asks for the opposite; narrow the `tools` of one of them."
	}
	return t.breach(HintMismatch, "/annotations/"+wrong[0].key,
		fmt.Sprintf("The contract expects tool %s to state %s, but it states %s. Clients go by the hints when they decide whether to ask the user. %s",
			t.label(), text.List(expected, "and"), text.List(actual, "and"), cure), fix)
}

func (t *tool) hintFix(title string, hints []hint) *audit.Fix {
	fix := &audit.Fix{Title: title}
	var members []string
	for _, h := range hints {
		members = append(members, fmt.Sprintf("%q:%t", h.key, h.value))
		fix.Patch = append(fix.Patch, audit.PatchOp{Op: "add", Path: "/annotations/" + h.key, Value: strconv.AppendBool(nil, h.value)})
	}
	if !t.value.Get("annotations").IsObject() {
		fix.Patch = []audit.PatchOp{{Op: "add", Path: "/annotations", Value: []byte("{" + strings.Join(members, ",") + "}")}}
	}
	return fix
}
