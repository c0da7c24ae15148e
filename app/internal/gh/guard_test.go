package gh

import (
	"context"
	"errors"
	"net/http"
	"testing"
)

func TestAGuardHoldsBackWritesAndOnlyThem(t *testing.T) {
	s := newStub(t, func(*stub, http.ResponseWriter, *http.Request) {})
	lost := errors.New("lost")
	ctx, client := GuardWrites(t.Context(), func(context.Context) error { return lost }), s.app.Client(testRepo)
	for method, want := range map[string]error{http.MethodGet: nil, http.MethodPost: lost, http.MethodPatch: lost, http.MethodDelete: lost} {
		request, err := client.NewRequest(method, "thing", nil)
		if err == nil {
			_, err = client.Do(ctx, request, nil)
		}
		if !errors.Is(err, want) {
			t.Errorf("%s gave %v", method, err)
		}
	}
	if len(s.requests) != 1 {
		t.Errorf("GitHub got %q", s.requests)
	}
}
