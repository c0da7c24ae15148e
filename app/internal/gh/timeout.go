package gh

import (
	"context"
	"io"
	"net/http"
	"time"
)

// timeLimited bounds a request together with the reading of its answer. http.Client's own Timeout
// holds a goroutine until the body is closed, which go-github never does for an error.
type timeLimited struct {
	next  http.RoundTripper
	limit time.Duration
}

func (t timeLimited) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx, cancel := context.WithTimeout(request.Context(), t.limit)
	response, err := t.next.RoundTrip(request.WithContext(ctx))
	if err != nil {
		cancel()
		return nil, err
	}
	response.Body = cancelOnClose{response.Body, cancel}
	return response, nil
}

type cancelOnClose struct {
	io.ReadCloser
	cancel context.CancelFunc
}

func (c cancelOnClose) Close() error {
	defer c.cancel()
	return c.ReadCloser.Close()
}
