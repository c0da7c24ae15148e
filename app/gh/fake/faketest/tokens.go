package faketest

import (
	"net/http"
	"time"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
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
	g.faults.mu.Lock()
	defer g.faults.mu.Unlock()
	g.faults.forNewTokens = faults
}

// ExpireTokens ends every token minted so far, ahead of its expires_at.
func (g *GitHub) ExpireTokens() {
	g.faults.mu.Lock()
	defer g.faults.mu.Unlock()
	clear(g.faults.tokens)
}

// token is a live one. Its Refusals and Uses are counted down.
type token struct {
	TokenFaults
	mintedAt time.Time
}

func (f *faults) TokenMinted(value string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.tokens[value] = &token{f.forNewTokens, time.Now()}
}

func (f *faults) TokenUsed(value string) error {
	f.mu.Lock()
	defer f.mu.Unlock()
	switch t := f.tokens[value]; {
	case t == nil:
		return fake.InjectedError(http.StatusUnauthorized, "Bad credentials")
	case t.Refusals > 0 || time.Since(t.mintedAt) < t.Delay:
		t.Refusals--
		return fake.ErrTokenTooNew
	case t.Uses == 1:
		delete(f.tokens, value)
	default:
		t.Uses--
	}
	return nil
}
