package gh

import (
	"context"
	"net/http"
)

type guardKey struct{}

// GuardWrites gives a context whose requests change nothing on GitHub unless allowed says so, right before each.
func GuardWrites(ctx context.Context, allowed func(context.Context) error) context.Context {
	return context.WithValue(ctx, guardKey{}, allowed)
}

func checkGuard(request *http.Request) error {
	allowed, guarded := request.Context().Value(guardKey{}).(func(context.Context) error)
	if !guarded || request.Method == http.MethodGet || isMint(request) {
		return nil
	}
	return allowed(request.Context())
}
