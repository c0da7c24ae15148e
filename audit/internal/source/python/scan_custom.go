package python

import (
	"slices"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/source/match"
)

// readRecord notes a record that holds a name together with other parts of an item.
func (s *scanner) readRecord(r record, kind audit.Kind) {
	d := declaration{kind: kind, evidence: custom, options: r}
	described := r.find(descriptionKeys...) != nil
	switch {
	case r.find(uriKeys...) != nil && r.find(nameKeys...) != nil:
		d.kind = audit.KindResource
	case r.find(nameKeys...) == nil:
		return
	case r.find("input_schema") != nil:
		d.kind = audit.KindTool
	case described && r.find("arguments") != nil && kind != audit.KindTool:
		d.kind = audit.KindPrompt
	case r.find(handlerKeys...) != nil:
		d.handler = s.function(r.valueOf(handlerKeys...))
	case r.find(schemaKeys...) != nil && (described || kind != ""):
	case described:
		d.evidence = nameOnly
	default:
		return
	}
	s.add(d)
}

func (s *scanner) isListed(name match.Pattern) bool {
	return s.catalog.Find(audit.KindTool, string(name)) != nil || s.catalog.Find(audit.KindPrompt, string(name)) != nil
}

// row notes parts that are given by position, as in ("name", "Description.", schema, handler).
func (s *scanner) row(r record, kind audit.Kind) {
	if len(r.positional) < 2 || !r.positional[0].is("string") || !s.isListed(s.text(r.positional[0])) {
		return
	}
	labels := []string{"name"}
	for _, part := range r.positional[1:] {
		switch part = s.eval(part); {
		case part.is("function_definition"):
			labels = append(labels, "handler")
		case part.is("dictionary", "class_definition", "call"):
			labels = append(labels, "schema")
		case part.is("string", "concatenated_string"):
			labels = append(labels, "description")
		default:
			labels = append(labels, "")
		}
	}
	r = r.named(labels...)
	s.add(declaration{kind: kind, evidence: nameOnly, options: r, handler: s.function(r.valueOf("handler"))})
}

// readDictionary notes a dictionary that is an item, and the entries of one that holds items by name.
func (s *scanner) readDictionary(v value) {
	isItem := false
	for _, pair := range v.node.Children {
		key := v.at(pair.Field("key"))
		if !key.is("string") {
			continue
		}
		name := s.text(key)
		isItem = isItem || slices.Contains(nameKeys, string(name))
		if s.isListed(name) {
			d := declaration{evidence: nameOnly, name: name, at: key.node, handler: s.function(v.at(pair.Field("value")))}
			if !d.handler.known() {
				d.options, _ = s.record(v.at(pair.Field("value")))
				d.handler = s.function(d.options.valueOf(handlerKeys...))
			}
			s.add(d)
		}
	}
	if isItem {
		r, _ := s.dictionary(v)
		s.readRecord(r, "")
	}
}

// class notes a class that stands for an item, and reads the methods that it inherits on its behalf.
func (s *scanner) class(v value) {
	class := s.eval(v)
	instance := instanceOf(class)
	for _, base := range s.ownAncestry(class) {
		for _, n := range base.node.Field("body").Parts() {
			if base.node != class.node && n.Is("function_definition") && s.classAttribute(class, instance, n.Field("name").Text()).node == n {
				method := base.at(n)
				method.self = &instance
				s.expand(s.invoke(method, record{open: true}))
			}
		}
	}
	s.steps = 0
	d := declaration{evidence: nameOnly, class: class}
	for _, keys := range [][]string{nameKeys, descriptionKeys, schemaKeys, {"annotations"}} {
		if key, member := s.member(instance, keys); member.node != nil && member.external == "" {
			if member.is("function_definition") {
				member = s.result(s.invoke(member, record{}))
			}
			if member.node != nil {
				d.options.entries = append(d.options.entries, entry{key: key, at: keyOf(member.node), value: member})
			}
		}
	}
	_, handler := s.member(instance, handlerKeys)
	d.handler = s.function(handler)
	if d.options.find(nameKeys...) == nil {
		d.at = class.node.Field("name")
		d.name = match.Pattern(d.at.Text())
	} else if d.options.find(schemaKeys...) != nil {
		d.evidence = custom
	}
	s.add(d)
}

// member is the first of the named attributes that an instance has.
func (s *scanner) member(instance value, names []string) (string, value) {
	for _, name := range names {
		if v := s.attribute(instance, name); v.known() && !v.is("none") {
			return name, v
		}
	}
	return "", value{}
}
