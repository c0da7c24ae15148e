package audit

import (
	"encoding/json"
	"slices"
	"strings"
	"sync"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
	"github.com/mcp-referee/mcp-referee/audit/internal/parallel"
	"github.com/mcp-referee/mcp-referee/audit/internal/poison"
	"github.com/mcp-referee/mcp-referee/audit/internal/secret"
)

// Masked gives a copy of the catalog with a mask in place of each credential. It lints as the
// catalog itself does, so whatever is shown or kept can be made from it.
func (c *Catalog) Masked() *Catalog {
	if c == nil {
		return c
	}
	masked, orders := *c, &orderFinder{catalog: c}
	for _, value := range []*json.RawMessage{&masked.ServerInfo, &masked.ProtocolVersion, &masked.Capabilities, &masked.Instructions} {
		*value = orders.mark(nil, *value, secret.MaskJSON(*value))
	}
	for _, kind := range ListKinds() {
		items := parallel.Map(*c.List(kind), func(_ int, item json.RawMessage) json.RawMessage { return secret.MaskJSON(item) })
		for i, item := range *c.List(kind) {
			items[i] = orders.mark(item, item, items[i])
		}
		*masked.List(kind) = items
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

// orderFinder tells where a mask would keep an order from the rules, as when encoded text is written as a password.
type orderFinder struct {
	catalog *Catalog
	// scanner and tools are nil until a text is masked, which in most catalogs none is.
	scanner *poison.Scanner
	tools   []string
}

// mark takes a value and its masked form. item is the one that the value describes, or nil for the server itself.
func (f *orderFinder) mark(item, value, masked json.RawMessage) json.RawMessage {
	subjects := sync.OnceValues(func() (before, after poison.Subject) {
		if item == nil {
			return f.subject(nil), f.subject(nil)
		}
		return f.subject(value), f.subject(masked)
	})
	isOrder := func(found *poison.Finding) bool { return found != nil && found.Verdict == poison.Poisoned }
	return secret.MarkOrders(value, masked, func(before, after string) bool {
		was, is := subjects()
		return isOrder(was.Scan(before)) && !isOrder(is.Scan(after))
	})
}

// subject allows a text what the rules will, for what its item is about.
func (f *orderFinder) subject(item json.RawMessage) poison.Subject {
	if f.scanner == nil {
		for _, tool := range f.catalog.Tools {
			f.tools = append(f.tools, jsontree.Lenient(tool).Get("name").Text())
		}
		f.scanner = poison.NewScanner(jsontree.Lenient(f.catalog.ServerInfo).Get("name").Text(), f.tools)
	}
	if item == nil {
		return f.scanner.About(strings.Join(f.tools, "_"), "")
	}
	value := jsontree.Lenient(item)
	return f.scanner.About(value.Get("name").Text(), value.Get("description").Text())
}
