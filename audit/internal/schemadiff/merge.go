package schemadiff

import (
	"cmp"
	"maps"
	"slices"
)

// intersect gives what both admit. It may change them.
func (s shape) intersect(other shape) shape {
	maps.DeleteFunc(s.values, func(value string, of typeSet) bool { return !other.admits(value, of) })
	maps.DeleteFunc(other.values, func(value string, of typeSet) bool { return !s.admits(value, of) })
	s.types, s.open, s.values = s.types&other.types, s.open&other.open, merged(s.values, other.values)
	for i := range bounds {
		s.limits[i] = slices.MaxFunc([]limit{s.limits[i], other.limits[i]}, limit.compare)
	}
	for i := range forms {
		s.forms[i] = cmp.Or(s.forms[i], other.forms[i])
	}
	s.preset, s.closed = cmp.Or(s.preset, other.preset), s.closed || other.closed
	for name, property := range other.properties {
		if s.properties[name] == nil {
			s.properties[name] = property
		}
	}
	maps.Copy(s.required, other.required)
	if s.items == nil {
		s.items = other.items
	}
	if s.extra == nil {
		s.extra = other.extra
	}
	if s.positions == nil {
		s.positions = other.positions
	}
	if s.choices == nil {
		s.choices = other.choices
	}
	return s
}

func merged(values, others map[string]typeSet) map[string]typeSet {
	if values == nil {
		return others
	}
	maps.Copy(values, others)
	return values
}

// union gives what either admits. A keyword counts only on the side that admits its type. It may change s.
func (s shape) union(other shape) shape {
	s.open, s.values = s.open|other.open, merged(s.values, other.values)
	for i, bound := range bounds {
		if s.types&bound.of == 0 || other.types&bound.of != 0 && other.limits[i].compare(s.limits[i]) < 0 {
			s.limits[i] = other.limits[i]
		}
	}
	for i, form := range forms {
		if s.types&form.of == 0 {
			s.forms[i] = other.forms[i]
		} else if other.types&form.of != 0 && other.forms[i] != s.forms[i] {
			s.forms[i] = ""
		}
	}
	if s.types&typeObject == 0 || s.properties == nil {
		s.properties, s.required, s.choices, s.closed = other.properties, other.required, other.choices, other.closed
	} else if other.types&typeObject != 0 {
		for name, property := range other.properties {
			s.properties[name] = append(s.properties[name], property...)
		}
		s.choices = append(s.variants(), other.variants()...)
		maps.DeleteFunc(s.required, func(name string, _ bool) bool { return !other.required[name] })
		s.closed = s.closed && other.closed
	}
	s.types, s.preset = s.types|other.types, cmp.Or(s.preset, other.preset)
	s.items, s.extra = append(s.items, other.items...), append(s.extra, other.extra...)
	for i, position := range other.positions {
		if i == len(s.positions) {
			s.positions = append(s.positions, nil)
		}
		s.positions[i] = append(s.positions[i], position...)
	}
	return s
}
