package golang

import (
	"slices"
	"strconv"

	"github.com/mcp-referee/mcp-referee/audit/internal/jsontree"
)

// maxCompared bounds the values that one comparison with the listing visits.
const maxCompared = 5000

// agreement grows with what a value has in common with what the server listed. Only its order
// among rivals means anything, so a listing from a slightly different version does no harm.
func agreement(v *value, listed *jsontree.Value) int {
	budget := maxCompared
	return compare(v, listed, &budget)
}

func compare(v *value, listed *jsontree.Value, budget *int) int {
	const sameText = 3
	if *budget--; v == nil || listed == nil || *budget < 0 {
		return 0
	}
	score := 0
	switch v = decoded(v); v.kind {
	case kindText:
		if v.text == listed.Text() {
			return sameText
		}
	case kindBool:
		if v.is(listed.IsTrue()) {
			return 1
		}
	case kindCall, kindChoice:
		// A translation helper has the text among its arguments.
		for _, item := range v.items {
			score = max(score, compare(item, listed, budget))
		}
	case kindList:
		for i, item := range v.items {
			score += compare(item, listed.Step(strconv.Itoa(i)), budget)
		}
	case kindObject:
		for _, key := range v.keys() {
			if inner := listed.Get(key); inner != nil {
				score += 1 + compare(v.get(key), inner, budget)
			} else if v.entry(key).key.exists() && v.get(key).kind == kindObject {
				score--
			}
		}
	default:
	}
	return score
}

// best gives the first of the rivals with the highest score, and whether it is the only one.
func best[T any](rivals []T, score func(T) int) (winner T, alone bool) {
	if len(rivals) == 1 {
		return rivals[0], true
	}
	highest := 0
	for i, rival := range rivals {
		if s := score(rival); i == 0 || s > highest {
			winner, highest, alone = rival, s, true
		} else if s == highest {
			alone = false
		}
	}
	return winner, alone
}

// concrete settles a choice by the listing, and decodes JSON. It reports whether that is sure.
func concrete(v *value, listed *jsontree.Value) (*value, bool) {
	// An empty struct is what a function returns beside an error.
	rivals := slices.DeleteFunc(slices.Clone(v.alternatives()), func(rival *value) bool { return rival.obj != nil && len(rival.keys()) == 0 })
	if len(rivals) == 0 {
		return v.alternatives()[0], true
	}
	winner, alone := best(rivals, func(rival *value) int {
		if rival.obj == nil && rival.kind != kindText {
			return -maxCompared
		}
		return agreement(rival, listed)
	})
	return decoded(winner), alone
}

// covers reports whether a schema has each of the listed properties, of which there must be some.
func covers(schema *value, listed *jsontree.Value) bool {
	properties := listed.Get("properties").Members()
	return len(properties) > 0 && sharedProperties(schema, listed) == len(properties)
}

func sharedProperties(schema *value, listed *jsontree.Value) int {
	shared, properties := 0, schema.get("properties")
	for _, member := range listed.Get("properties").Members() {
		if properties.entry(member.Key) != nil {
			shared++
		}
	}
	return shared
}
