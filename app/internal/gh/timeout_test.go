package gh

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"runtime"
	"testing"
	"time"
)

func TestARefusedRequestLeavesNoGoroutine(t *testing.T) {
	s := newStub(t, func(_ *stub, w http.ResponseWriter, _ *http.Request) { http.Error(w, "{}", http.StatusNotFound) })
	const requests = 100
	before, client := runtime.NumGoroutine(), s.app.Client(testRepo)
	for range requests {
		if s.callWith(client, http.MethodGet, "absent") == nil {
			t.Fatal("not refused")
		}
	}
	if more := runtime.NumGoroutine() - before; more > requests/2 {
		t.Errorf("%d more goroutines", more)
	}
}

func TestAnAnswerThatStallsIsGivenUp(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		_ = http.NewResponseController(w).Flush()
		<-r.Context().Done()
	}))
	defer server.Close()
	response, err := (&http.Client{Transport: timeLimited{server.Client().Transport, 100 * time.Millisecond}}).Get(server.URL)
	if err == nil {
		defer response.Body.Close()
		_, err = io.ReadAll(response.Body)
	}
	if !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("got %v", err)
	}
}
