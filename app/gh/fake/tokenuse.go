package fake

import (
	"net/http"
	"slices"
	"time"
)

// TokenFaults make installation tokens misbehave. The requests that they refuse are recorded as Injected.
type TokenFaults struct {
	// A new token is unusable until Delay has passed and it has been tried
	// Refusals times: the API answers 401, and git "Repository not found".
	Delay    time.Duration
	Refusals int
	// Uses is how many requests a token serves before it gets 401, whatever its expires_at says. Zero is no limit.
	Uses int
}

// SetTokenFaults applies to the tokens minted from now on.
func (g *GitHub) SetTokenFaults(faults TokenFaults) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.tokenFaults = faults
}

// ExpireTokens ends every token minted so far, ahead of its expires_at.
func (g *GitHub) ExpireTokens() {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, t := range g.tokens {
		t.cutShort = true
	}
}

// grant is what a request's token allows. It is zero unless the token is live.
type grant struct {
	Token
	installation *Installation
}

func (t grant) reaches(repo *Repo) bool {
	return t.installation != nil && repo.Installation() == t.installation &&
		(t.RepositoryIDs == nil || slices.Contains(t.RepositoryIDs, repo.ID))
}

var (
	errBadCredentials = unauthorized("Bad credentials")
	errSuspended      = refuse(http.StatusForbidden, "This installation has been suspended")
	// These two read alike, as they do on GitHub.
	errTokenTooNew   = &apiError{status: http.StatusUnauthorized, message: "Bad credentials", injected: true}
	errTokenCutShort = &apiError{status: http.StatusUnauthorized, message: "Bad credentials", injected: true}
)

// useToken counts one request against a token, or says why it is refused.
func (g *GitHub) useToken(value string) (grant, error) {
	g.mu.Lock()
	defer g.mu.Unlock()
	t := g.tokensByValue[value]
	switch {
	case t == nil || t.Revoked || !now().Before(t.expiresAt) || !t.installation.exists():
		return grant{}, errBadCredentials
	case !t.installation.suspendedAt.IsZero():
		return grant{}, errSuspended
	case t.cutShort:
		return grant{}, errTokenCutShort
	case t.faults.Refusals > 0 || time.Since(t.mintedAt) < t.faults.Delay:
		t.faults.Refusals--
		return grant{}, errTokenTooNew
	}
	t.uses++
	t.cutShort = t.uses == t.faults.Uses
	return t.grant, nil
}
