package gh

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"sync/atomic"
	"time"

	"github.com/google/go-github/v66/github"
)

const (
	// tokenReuse lets the jobs of a push share a token, while a change of permissions soon counts.
	tokenReuse = 10 * time.Minute
	// GitHub asks for a second between writes when there are many.
	unpacedWrites = 30
	writePace     = time.Second

	tokenMask = "[token]"
)

// ErrNoAccess means that GitHub gives no token for the repository.
var ErrNoAccess = errors.New("the App is uninstalled, suspended or not granted this repository")

var tokenPattern = regexp.MustCompile(`ghs_[A-Za-z0-9._-]{36,}`)

// newTokenWaits span the seconds in which GitHub may not know a token that it has just made.
// Another token would only start the wait again.
var newTokenWaits = []time.Duration{firstWait, time.Second, 2 * time.Second, 4 * time.Second, 8 * time.Second}

type token struct {
	value  string
	minted time.Time
	// settled means that a refusal no longer comes of the token being new.
	settled atomic.Bool
}

// keptToken gives nil unless the repository has a token that is recent enough to use again.
func (a *App) keptToken(repo Repo) *token {
	now := a.clock.now()
	a.mu.Lock()
	defer a.mu.Unlock()
	maps.DeleteFunc(a.tokens, func(_ Repo, t *token) bool { return now.Sub(t.minted) > tokenReuse })
	return a.tokens[repo]
}

func (a *App) keepToken(repo Repo, t *token) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.tokens[repo] = t
}

// mint makes a token for the repository, or for all of the installation's if it has no ID.
// Without permissions it has all that the installation granted.
func (a *App) mint(ctx context.Context, repo Repo, permissions *github.InstallationPermissions) (*github.InstallationToken, error) {
	options := &github.InstallationTokenOptions{Permissions: permissions}
	if repo.ID != 0 {
		options.RepositoryIDs = []int64{repo.ID}
	}
	minted, _, err := a.asApp(repo.InstallationID).Apps.CreateInstallationToken(ctx, repo.InstallationID, options)
	if answer, ok := errors.AsType[*github.ErrorResponse](err); ok {
		// The answer is not wrapped: its status would be taken for that of the request that needed the token.
		switch err = errors.New(answer.Error()); answer.Response.StatusCode {
		case http.StatusNotFound, http.StatusForbidden, http.StatusUnprocessableEntity:
			err = fmt.Errorf("%w: %w", ErrNoAccess, err)
		}
	}
	if err != nil {
		return nil, fmt.Errorf("getting a token for installation %d: %w", repo.InstallationID, err)
	}
	return minted, nil
}

// installation makes one job's requests with a repository's token.
type installation struct {
	transport
	repo   Repo
	writes atomic.Int32
}

func (i *installation) RoundTrip(request *http.Request) (*http.Response, error) {
	ctx := request.Context()
	// Not even a token is asked for while the installation is limited.
	if err := i.waitOutLimit(request, i.clock.now().Add(longestWait)); err != nil {
		return nil, err
	}
	if request.Method != http.MethodGet && i.writes.Add(1) > unpacedWrites {
		if err := i.clock.sleep(ctx, writePace); err != nil {
			return nil, err
		}
	}
	if known := i.keptToken(i.repo); known != nil {
		response, err := i.sendRetrying(request, known)
		if err != nil || response.StatusCode != http.StatusUnauthorized {
			return response, err
		}
		// The token has expired or was revoked.
		if request, err = rewound(request); err != nil {
			return nil, err
		}
	}
	minted, err := i.mint(ctx, i.repo, nil)
	if err != nil {
		return nil, err
	}
	fresh := &token{value: minted.GetToken(), minted: i.clock.now()}
	i.keepToken(i.repo, fresh)
	return i.sendRetrying(request, fresh)
}

func (i *installation) sendRetrying(request *http.Request, t *token) (*http.Response, error) {
	for waits := newTokenWaits; ; waits = waits[1:] {
		response, err := bearer{t.value, i.transport}.RoundTrip(request)
		if err != nil || response.StatusCode >= 500 {
			return response, err
		}
		unknown := response.StatusCode == http.StatusUnauthorized || response.StatusCode == http.StatusForbidden
		if !unknown || len(waits) == 0 || t.settled.Load() {
			t.settled.Store(true)
			return response, nil
		}
		if err := i.clock.sleep(request.Context(), waits[0]); err != nil {
			return nil, err
		}
		if request, err = rewound(request); err != nil {
			return nil, err
		}
	}
}

type bearer struct {
	token string
	next  http.RoundTripper
}

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+b.token)
	return b.next.RoundTrip(request)
}
