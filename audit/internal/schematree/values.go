package schematree

import (
	"cmp"
	"math"
	"slices"
	"strconv"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
)

// Number is the value of a JSON number. One that is out of range is infinite.
func Number(v *jsontree.Value) (float64, bool) {
	raw := v.Raw()
	if len(raw) == 0 || raw[0] != '-' && (raw[0] < '0' || raw[0] > '9') {
		return 0, false
	}
	number, _ := strconv.ParseFloat(string(raw), 64)
	return number, true
}

// IsOfType reports whether v is of the named type. Everything is of a type that does not exist,
// since that is a fault of its own.
func IsOfType(v *jsontree.Value, name string) bool {
	switch name {
	case "string":
		return v.IsString()
	case "boolean":
		return v.IsBool()
	case "array":
		return v.IsArray()
	case "object":
		return v.IsObject()
	case "null":
		return !v.IsSet()
	case "number", "integer":
		number, ok := Number(v)
		return ok && (name == "number" || number == math.Trunc(number))
	}
	return true
}

// identity is the same for values that JSON Schema holds equal, such as 1 and 1.0.
func identity(v *jsontree.Value) string {
	const exact = 1 << 53
	if number, ok := Number(v); ok && math.Abs(number) < exact {
		return strconv.FormatFloat(number, 'g', -1, 64)
	}
	return v.Canonical()
}

// Repeated is the first element of an array that equals an earlier one, or nil.
func Repeated(array *jsontree.Value) *jsontree.Value {
	if len(array.Items()) < 2 {
		return nil
	}
	seen := map[string]bool{}
	for _, item := range array.Items() {
		key := identity(item)
		if seen[key] {
			return item
		}
		seen[key] = true
	}
	return nil
}

// AdmitsTypeOf reports whether the schema's own `type` allows v.
func (n *Node) AdmitsTypeOf(v *jsontree.Value) bool {
	types := n.Types()
	return len(types) == 0 || slices.ContainsFunc(types, func(name string) bool { return IsOfType(v, name) })
}

// Objection is a keyword that refuses a value.
type Objection struct {
	Schema  *Node
	Keyword string
}

// Refuses finds a keyword that certainly refuses v, or gives nil. It knows types, enums, constants
// and bounds, through references, branches, items and properties, and gives up on a long search.
func (n *Node) Refuses(v *jsontree.Value) *Objection {
	const longestValue = 4096
	if len(v.Raw()) > longestValue {
		return nil
	}
	return (&search{steps: 128}).objection(n, v)
}

// search holds the steps that are left, since references may form cycles and fan out.
type search struct{ steps int }

func (s *search) objection(n *Node, v *jsontree.Value) *Objection {
	if s.steps--; s.steps < 0 || n == nil {
		return nil
	}
	if keyword := n.ownObjection(v); keyword != "" {
		return &Objection{n, keyword}
	}
	if found := s.objection(n.Target, v); found != nil {
		return found
	}
	// refusals holds, for anyOf and oneOf, the first objection for as long as every branch has one.
	refusals := map[string]*Objection{}
	for _, child := range n.Children {
		if s.steps--; s.steps < 0 {
			return nil
		}
		if child.Keyword == "anyOf" || child.Keyword == "oneOf" {
			found := s.objection(child, v)
			if _, seen := refusals[child.Keyword]; !seen || found == nil {
				refusals[child.Keyword] = found
			}
			continue
		}
		for _, part := range child.partsOf(v) {
			if found := s.objection(child, part); found != nil {
				return found
			}
		}
	}
	return cmp.Or(refusals["anyOf"], refusals["oneOf"])
}

// partsOf gives the parts of v, a value of the parent, that must all fit this schema.
func (n *Node) partsOf(v *jsontree.Value) []*jsontree.Value {
	switch {
	case n.Keyword == "allOf":
		return []*jsontree.Value{v}
	case n.Keyword == "items" && n.Key == "" && n.Parent.Get("prefixItems") == nil:
		return v.Items()
	case n.IsProperty() && v.Get(n.Key).IsSet():
		return []*jsontree.Value{v.Get(n.Key)}
	}
	return nil
}

func (n *Node) ownObjection(v *jsontree.Value) string {
	if !n.AdmitsTypeOf(v) {
		return "type"
	}
	if keyword, allowed := n.Choices(); len(allowed) > 0 && !v.IsArray() && !v.IsObject() {
		if n.choices == nil {
			n.choices = lists.Set(allowed, identity)
		}
		if !n.choices[identity(v)] {
			return keyword
		}
	}
	number, ok := Number(v)
	switch {
	case !ok:
		return ""
	case number < n.bound("minimum"):
		return "minimum"
	case number <= n.bound("exclusiveMinimum"):
		return "exclusiveMinimum"
	case number > n.bound("maximum"):
		return "maximum"
	case number >= n.bound("exclusiveMaximum"):
		return "exclusiveMaximum"
	}
	return ""
}

// bound is the number under a keyword, or NaN, which no comparison is true of.
func (n *Node) bound(keyword string) float64 {
	const longestNumber = 400
	if value := n.Get(keyword); len(value.Raw()) <= longestNumber {
		if number, ok := Number(value); ok {
			return number
		}
	}
	return math.NaN()
}

// Choices are the values that the schema lists, and the keyword, `const` or `enum`, that lists them.
func (n *Node) Choices() (keyword string, values []*jsontree.Value) {
	if constant := n.Get("const"); constant != nil {
		return "const", []*jsontree.Value{constant}
	}
	return "enum", n.Get("enum").Items()
}
