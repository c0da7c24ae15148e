package audit

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/schemadiff"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// subject names the entry within a sentence.
func (e entry) subject() string {
	if e.kind == KindServer {
		return "the server"
	}
	return string(e.kind) + " " + text.Quote(e.name)
}

func (e entry) change(pointer string, breaking bool, format string, args ...any) Change {
	return Change{Kind: e.kind, Name: e.name, Pointer: pointer, Breaking: breaking, Message: fmt.Sprintf(format, args...)}
}

func (e entry) addition() Change {
	change := e.change("", false, "The %s was added.", e.subject())
	for _, h := range hints[:2] {
		if e.kind == KindTool && h.claimed(e.value) && !change.ClaimsSafety {
			change.ClaimsSafety, change.Message = true, fmt.Sprintf("The %s was added, and claims to be %s.", e.subject(), h.claim)
		}
	}
	return e.withText(nil, []Change{change}, nil)[0]
}

func (e entry) changesSince(base *jsontree.Value) []Change {
	if bytes.Equal(base.Raw(), e.value.Raw()) {
		return nil
	}
	var changes, removals []Change
	switch e.kind {
	case KindTool:
		changes = slices.Concat(e.schemaChanges(base, "inputSchema", schemadiff.Input, "The input", "Parameter"), e.outputChanges(base), e.executionChanges(base), e.hintChanges(base))
	case KindPrompt:
		changes, removals = e.argumentChanges(base)
	default:
	}
	return e.withText(base, changes, removals)
}

func (e entry) outputChanges(base *jsontree.Value) []Change {
	const key = "outputSchema"
	switch had, has := base.Get(key).IsSet(), e.value.Get(key).IsSet(); {
	case had && !has:
		return []Change{e.change("/"+key, true, "The %s no longer has an output schema.", e.subject())}
	case has && !had:
		return []Change{e.change("/"+key, false, "The %s now has an output schema.", e.subject())}
	}
	return e.schemaChanges(base, key, schemadiff.Output, "The output", "Output field")
}

func (e entry) executionChanges(base *jsontree.Value) []Change {
	needsTask := func(tool *jsontree.Value) bool { return tool.Get("execution", "taskSupport").Text() == "required" }
	if needsTask(base) || !needsTask(e.value) {
		return nil
	}
	return []Change{e.change("/execution/taskSupport", true, "The %s can now be called only as a task.", e.subject())}
}

func (e entry) schemaChanges(base *jsontree.Value, key string, direction schemadiff.Direction, whole, part string) []Change {
	if base.Get(key).Canonical() == e.value.Get(key).Canonical() {
		return nil
	}
	var changes []Change
	for _, d := range schemadiff.Compare(base.Get(key), e.value.Get(key), "/"+key, direction) {
		subject := whole
		if d.Path != "" {
			subject = part + " " + text.Quote(d.Path)
		}
		changes = append(changes, e.change(d.Pointer, d.Breaking, "%s of %s %s.", subject, e.subject(), d.What))
	}
	return changes
}

// safetyHint is a hint with the value by which a tool claims to be safer than clients assume.
type safetyHint struct {
	key   string
	safe  bool
	claim string
	// mootIfReadOnly hints are ignored on a read-only tool.
	mootIfReadOnly bool
}

// The first two decide whether a client asks before it calls.
var hints = []safetyHint{
	{"readOnlyHint", true, "read-only", false},
	{"destructiveHint", false, "non-destructive", true},
	{"idempotentHint", true, "safe to repeat", true},
	{"openWorldHint", false, "closed to the outside world", false},
}

func (h safetyHint) claimed(tool *jsontree.Value) bool {
	value := tool.Get("annotations", h.key)
	return value.IsBool() && value.IsTrue() == h.safe
}

func (e entry) hintChanges(base *jsontree.Value) []Change {
	var changes []Change
	for _, h := range hints {
		had, has := h.claimed(base), h.claimed(e.value)
		pointer := "/annotations/" + h.key
		switch {
		case had == has, h.mootIfReadOnly && hints[0].claimed(e.value):
		case has:
			change := e.change(pointer, false, "The %s now claims to be %s (`%s: %t`). Clients may rely on that, so check that it is true.", e.subject(), h.claim, h.key, h.safe)
			change.ClaimsSafety = true
			changes = append(changes, change)
		default:
			changes = append(changes, e.change(pointer, false, "The %s no longer claims to be %s.", e.subject(), h.claim))
		}
	}
	return changes
}

// argumentChanges keeps removals apart, since their pointers count the arguments of the base.
func (e entry) argumentChanges(base *jsontree.Value) (changes, removals []Change) {
	byName := func(prompt *jsontree.Value) map[string]*jsontree.Value {
		arguments := map[string]*jsontree.Value{}
		for _, argument := range prompt.Get("arguments").Items() {
			arguments[argument.Get("name").Text()] = argument
		}
		return arguments
	}
	about := func(index int, argument *jsontree.Value, breaking bool, what string) Change {
		return e.change("/arguments/"+strconv.Itoa(index), breaking, "Argument %s of %s %s.", text.Quote(argument.Get("name").Text()), e.subject(), what)
	}
	before, after := byName(base), byName(e.value)
	for i, argument := range e.value.Get("arguments").Items() {
		earlier := before[argument.Get("name").Text()]
		switch was, is := earlier.Get("required").IsTrue(), argument.Get("required").IsTrue(); {
		case earlier == nil && is:
			changes = append(changes, about(i, argument, true, "was added, and is required"))
		case earlier == nil:
			changes = append(changes, about(i, argument, false, "was added"))
		case is && !was:
			changes = append(changes, about(i, argument, true, "is now required"))
		case was && !is:
			changes = append(changes, about(i, argument, false, "is now optional"))
		}
	}
	for i, argument := range base.Get("arguments").Items() {
		if after[argument.Get("name").Text()] == nil {
			removals = append(removals, about(i, argument, true, "was removed"))
		}
	}
	return changes, removals
}
