package python

import (
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

func (c choice) Description(keys []string) match.Pattern {
	e := editor{c.index.evaluator(), c}
	// A wrapper that hides a function's docstring hides its signature too, so the parameters need not fit.
	onlyOfItsName := len(keys) == 1 && c.Named && c.Registered && c.last == nil
	switch s, ok := e.schemaAt(keys); {
	case !c.sure && !onlyOfItsName:
	case len(keys) == 1:
		// Only an SDK is known to list the docstring.
		if c.evidence == registered && !c.options.open || c.options.find(descriptionKeys...) != nil {
			return e.description(c.declaration)
		}
	case ok && s.field != nil:
		return e.givenText(e.option(*s.field, "description"))
	case ok:
		written, _ := e.record(s.written)
		return e.givenText(written.find("description"))
	}
	return ""
}

func (e *evaluator) givenText(given *entry) match.Pattern {
	if given == nil || e.eval(given.value).is("none") {
		return ""
	}
	return e.text(given.value)
}
