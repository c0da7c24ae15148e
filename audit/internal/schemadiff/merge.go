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
		s.forms[i] = merged(s.forms[i], other.forms[i])
	}
	s.preset, s.closed = cmp.Or(s.preset, other.preset), s.closed || other.closed
	for name, property := range other.properties {
		// What only some branches say of a property does not narrow it.
		if s.properties[name] == nil || other.definite[name] {
			s.properties[name] = both(s.properties[name], property)
		}
	}
	maps.Copy(s.required, other.required)
	s.definite, s.choices = merged(s.definite, other.definite), combinations(s.choices, other.choices)
	s.items, s.extra = both(s.items, other.items), both(s.extra, other.extra)
	for i, position := range other.positions {
		if i == len(s.positions) {
			s.positions = append(s.positions, nil)
		}
		s.positions[i] = both(s.positions[i], position)
	}
	return s
}

// both joins two lists of alternatives that a value must each fit. It may change first.
func both(first, second []node) []node {
	switch {
	case first == nil || second == nil:
		return append(first, second...)
	case len(first) > 1 || first[0].allOf == nil:
		first = []node{{first[0].value, first[0].pointer, [][]node{first}}}
	}
	first[0].allOf = append(first[0].allOf, second)
	return first
}

// combinations gives the sets of fields that satisfy a branch of each of two unions, unless there would be too many.
func combinations(first, second []map[string]bool) []map[string]bool {
	const most = 64
	if first == nil {
		return second
	} else if second == nil || len(first)*len(second) > most {
		return first
	}
	var sets []map[string]bool
	for _, one := range first {
		for _, other := range second {
			sets = append(sets, merged(maps.Clone(one), other))
		}
	}
	return sets
}

// merged adds others to values, and may change it.
func merged[V any](values, others map[string]V) map[string]V {
	if values == nil {
		return others
	}
	maps.Copy(values, others)
	return values
}

// keepShared removes from set what other lacks.
func keepShared(set, other map[string]bool) {
	maps.DeleteFunc(set, func(key string, _ bool) bool { return !other[key] })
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
		} else if other.types&form.of != 0 {
			keepShared(s.forms[i], other.forms[i])
		}
	}
	if s.types&typeObject == 0 || s.properties == nil {
		s.properties, s.definite, s.required, s.choices, s.closed = other.properties, other.definite, other.required, other.choices, other.closed
	} else if other.types&typeObject != 0 {
		for name, property := range other.properties {
			s.properties[name] = append(s.properties[name], property...)
		}
		s.choices = append(s.variants(), other.variants()...)
		keepShared(s.required, other.required)
		keepShared(s.definite, other.definite)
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
