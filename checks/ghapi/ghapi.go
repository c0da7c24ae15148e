// Package ghapi reads the pages and the errors of GitHub's REST API, for the publisher and the App alike.
package ghapi

import (
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/google/go-github/v66/github"
)

// AllPages gathers a list from all of its pages.
func AllPages[T any](fetch func(github.ListOptions) ([]T, *github.Response, error)) ([]T, error) {
	var all []T
	for options := (github.ListOptions{PerPage: 100}); ; {
		page, response, err := fetch(options)
		if err != nil {
			return nil, err
		}
		if all = append(all, page...); response.NextPage == 0 {
			return all, nil
		}
		options.Page = response.NextPage
	}
}

// Status gives the status of the answer that an error stands for, or 0 if there was none.
func Status(err error) int {
	if answer, ok := errors.AsType[*github.ErrorResponse](err); ok && answer.Response != nil {
		return answer.Response.StatusCode
	}
	return 0
}

// IsRateLimit reports whether an answer's status and message tell of a rate limit.
func IsRateLimit(status int, message string) bool {
	message = strings.ToLower(message)
	switch status {
	case http.StatusForbidden:
		return strings.Contains(message, "rate limit") || strings.Contains(message, "abuse detection")
	case http.StatusUnprocessableEntity:
		return strings.Contains(message, "submitted too quickly")
	}
	return status == http.StatusTooManyRequests
}

// Call makes a request without a body, for an answer that go-github has no method or no whole type for.
func Call[T any](ctx context.Context, client *github.Client, method, path string, answer *T) (*github.Response, error) {
	request, err := client.NewRequest(method, path, nil)
	if err != nil {
		return nil, err
	}
	return client.Do(ctx, request, answer)
}
