package worker

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"
)

func TestACachedValueIsTakenOrDiscardedOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		discarded := make(chan string, 10)
		s := newTTLCache[int](2, time.Minute, func(value string) { discarded <- value })
		s.put(1, "replaced")
		s.put(2, "expired")
		s.put(3, "without room")
		time.Sleep(40 * time.Second)
		s.put(1, "taken")
		time.Sleep(40 * time.Second)
		if value, _ := s.take(1); value != "taken" {
			t.Errorf("took %q", value)
		}
		for key := range 4 {
			if value, found := s.take(key); found {
				t.Errorf("%q is still there", value)
			}
		}
		time.Sleep(time.Hour)
		synctest.Wait()
		close(discarded)
		var got []string
		for value := range discarded {
			got = append(got, value)
		}
		if want := []string{"without room", "replaced", "expired"}; !slices.Equal(got, want) {
			t.Errorf("discarded %q, want %q", got, want)
		}
	})
}
