package golang

import (
	"regexp"
	"slices"
	"strings"
)

func isFunction(callee *value, origin, name string) bool {
	return callee.kind == kindForeign && callee.origin == origin && callee.text == name
}

var pointerHelper = regexp.MustCompile(`Ptr$|^(To|Of|Bool|String)$`)

// callForeign knows the functions that pass values on, and those of the SDKs.
func (m *machine) callForeign(callee *value, c call) *value {
	switch callee.origin + "." + callee.text {
	case ".append":
		return newList(c.at, slices.Concat(m.elements(c.arg(0)), c.argsFrom(1)))
	case "slices.Concat":
		var items []*value
		for _, list := range c.args {
			items = append(items, m.elements(list)...)
		}
		return newList(c.at, items)
	case "encoding/json.RawMessage", "encoding/json.Marshal", "encoding/json.MarshalIndent", "slices.Clone", "strings.TrimSpace":
		return c.arg(0)
	case "maps.Clone":
		return m.clone(c.arg(0))
	case "maps.Copy":
		if keys := c.arg(1).keys(); m.spend(len(keys)) {
			for _, key := range keys {
				c.arg(0).put(key, *c.arg(1).entry(key))
			}
		}
	case "fmt.Sprintf":
		text := formatted(c.at, c.arg(0), c.argsFrom(1))
		m.spend(len(text.text) / bytesPerStep)
		return text
	case "sync.OnceValue", "sync.OnceValues":
		return c.arg(0)
	}
	if only := c.arg(0); len(c.args) == 1 && (only.kind == kindBool || only.kind == kindText) && pointerHelper.MatchString(callee.text) {
		return only
	}
	if result := m.callSDK(callee, c); result != nil {
		return result
	}
	return &value{kind: kindCall, at: c.at, text: callee.text, origin: callee.origin, items: c.args, typeArgs: c.typeArgs}
}

var formatVerb = regexp.MustCompile(`%[-+# 0-9.*\[\]]*[a-zA-Z%]`)

// formatted is what fmt.Sprintf gives.
func formatted(at site, format *value, args []*value) *value {
	if format.kind != kindText {
		return unknown(at)
	}
	literal := func(text string) *value { return newText(format.written(), text) }
	var parts []*value
	copied := 0
	for _, found := range formatVerb.FindAllStringIndex(format.text, maxItems) {
		parts, copied = append(parts, literal(format.text[copied:found[0]])), found[1]
		switch verb := format.text[found[0]:found[1]]; {
		case strings.HasSuffix(verb, "%"):
			parts = append(parts, literal("%"))
			continue
		case len(args) > 0 && (verb == "%s" || verb == "%v"):
			parts = append(parts, args[0])
		default:
			parts = append(parts, unknown(at))
		}
		args = args[min(1, len(args)):]
	}
	return concatenation(at, append(parts, literal(format.text[copied:]))...)
}
