package lists

import (
	"maps"
	"slices"
	"strings"
	"testing"
)

func TestPairTriesEachKeyOnWhatIsLeft(t *testing.T) {
	own, other := []string{"A", "a", "b", "b", "c"}, []string{"b", "a", "B", "d"}
	got := maps.Collect(Pair(own, other, strings.Clone, strings.ToLower))
	if want := map[int]int{1: 1, 2: 0, 3: 2}; !maps.Equal(got, want) {
		t.Errorf("pairs are %v, want %v", got, want)
	}
}

func TestFilterAndDistinctLeaveTheirInput(t *testing.T) {
	items := []int{3, 1, 3, 2, 1}
	if got := Filter(items, func(n int) bool { return n < 3 }); !slices.Equal(got, []int{1, 2, 1}) {
		t.Errorf("Filter gives %v", got)
	}
	if got := Distinct(items); !slices.Equal(got, []int{3, 1, 2}) {
		t.Errorf("Distinct gives %v", got)
	}
	if !slices.Equal(items, []int{3, 1, 3, 2, 1}) {
		t.Errorf("the input became %v", items)
	}
}

// Callers tell "none" by nil, and JSON writes nil and an empty slice differently.
func TestNoItemsGiveNil(t *testing.T) {
	if Map([]string{}, strings.Clone) != nil || Filter([]int{1}, func(int) bool { return false }) != nil {
		t.Error("an empty result is not nil")
	}
}
