package parallel

import (
	"math/rand/v2"
	"slices"
	"testing"
)

func TestWorkAheadStartsUnaskedAndPanicsInTheCaller(t *testing.T) {
	started := make(chan struct{})
	result := Ahead(func() int {
		close(started)
		panic("boom")
	})
	<-started
	defer func() {
		if cause := recover(); cause != "boom" {
			t.Errorf("recovered %v", cause)
		}
	}()
	result()
}

func TestMapConvertsEachItemInItsPlace(t *testing.T) {
	for count := range 300 {
		items := rand.New(rand.NewPCG(1, 1)).Perm(count)
		if got := Map(items, func(i, item int) int { return 2*item - items[i] }); got == nil || !slices.Equal(got, items) {
			t.Fatalf("%v became %v", items, got)
		}
	}
	if got := Map(nil, func(_, item int) int { return item }); got != nil {
		t.Errorf("nil became %v", got)
	}
}
