package fake_test

import (
	"crypto/rand"
	"crypto/rsa"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/golang-jwt/jwt/v4"
	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
)

func TestJWT(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	id, key := w.App().ID, must(jwt.ParseRSAPrivateKeyFromPEM(w.App().PrivateKeyPEM))
	claims := func(issuer any, issued, expires time.Duration) jwt.MapClaims {
		return jwt.MapClaims{"iss": issuer, "iat": time.Now().Add(issued).Unix(), "exp": time.Now().Add(expires).Unix()}
	}
	sign := func(method jwt.SigningMethod, key *rsa.PrivateKey, c jwt.MapClaims) string {
		return must(jwt.NewWithClaims(method, c).SignedString(key))
	}
	bearer := func(c jwt.MapClaims) string { return "Bearer " + sign(jwt.SigningMethodRS256, key, c) }
	usual := claims(id, -time.Minute, 5*time.Minute)

	for _, tc := range []struct {
		name, authorization string
		status              int
		message             string
	}{
		{"issued now, for ten minutes", bearer(claims(id, 0, 10*time.Minute)), 200, ""},
		{"issuer as a string", bearer(claims(strconv.FormatInt(id, 10), 0, time.Minute)), 200, ""},
		{"for longer", bearer(claims(id, 0, 11*time.Minute)), 401, "too far in the future"},
		{"expiring now", bearer(claims(id, -time.Minute, 0)), 401, "future time"},
		{"issued in the future", bearer(claims(id, time.Minute, 2*time.Minute)), 401, "'iat'"},
		{"no iat", bearer(jwt.MapClaims{"iss": id, "exp": usual["exp"]}), 401, "'iat'"},
		{"another App", bearer(claims(id+1, 0, time.Minute)), 401, "'iss'"},
		{"another key", "Bearer " + sign(jwt.SigningMethodRS256, must(rsa.GenerateKey(rand.Reader, 1024)), usual), 401, "could not be decoded"},
		{"another algorithm", "Bearer " + sign(jwt.SigningMethodRS512, key, usual), 401, "could not be decoded"},
		{"token scheme", "token " + sign(jwt.SigningMethodRS256, key, usual), 401, "could not be decoded"},
		{"installation token", "Bearer " + w.token, 401, "could not be decoded"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			w.send(t, "GET", "/app", nil, "Authorization", tc.authorization)
			w.wantLast(t, tc.status, tc.message)
		})
	}

	w.send(t, "GET", repoPath, nil, "Authorization", bearer(usual))
	w.wantLast(t, 401, "Bad credentials")
	w.send(t, "GET", repoPath, nil, "Authorization", "")
	w.wantLast(t, 401, "Requires authentication")
	w.send(t, "POST", fmt.Sprintf("/app/installations/%d/access_tokens", w.App().InstallationID), nil)
	w.wantLast(t, 401, "could not be decoded")
}

func TestMinting(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	all := fake.Permissions{
		Checks: fake.Write, PullRequests: fake.Write, SecurityEvents: fake.Write,
		Contents: fake.Read, Metadata: fake.Read, MergeQueues: fake.Read,
	}
	one := []int64{w.repo.ID}
	type options = github.InstallationTokenOptions
	type asked = github.InstallationPermissions

	for _, tc := range []struct {
		name    string
		options *options
		want    fake.Token
		refusal string
	}{
		{"null body", nil, fake.Token{Permissions: all}, ""},
		{"by id", &options{RepositoryIDs: one}, fake.Token{RepositoryIDs: one, Permissions: all}, ""},
		{"500 repositories", &options{RepositoryIDs: slices.Repeat(one, 500)}, fake.Token{RepositoryIDs: one, Permissions: all}, ""},
		{"lower level", &options{Permissions: &asked{Checks: new("read")}},
			fake.Token{Permissions: fake.Permissions{Checks: fake.Read, Metadata: fake.Read}}, ""},
		{"501 repositories", &options{RepositoryIDs: slices.Repeat(one, 501)}, fake.Token{}, "No more than 500"},
		{"unknown id", &options{RepositoryIDs: []int64{1}}, fake.Token{}, "at least one repository"},
		{"higher level", &options{Permissions: &asked{Contents: new("write")}}, fake.Token{}, "not granted"},
		{"other permission", &options{Permissions: &asked{Issues: new("read")}}, fake.Token{}, "not granted"},
	} {
		t.Run(tc.name, func(t *testing.T) {
			minted, _, err := w.asApp.Apps.CreateInstallationToken(t.Context(), w.App().InstallationID, tc.options)
			if tc.refusal != "" {
				w.wantLast(t, 422, tc.refusal)
				return
			}
			check(t, err)
			tokens := w.Tokens()
			tc.want.Value = minted.GetToken()
			equal(t, "token", tokens[len(tokens)-1], tc.want)
			equal(t, "repositories", len(minted.Repositories), len(tc.want.RepositoryIDs))
			if !regexp.MustCompile(`^ghs_\d+_\w+\.[\w-]{400}\.-[\w-]{80,90}$`).MatchString(minted.GetToken()) {
				t.Errorf("%q does not have the long format", minted.GetToken())
			}
		})
	}

	_, _, err := w.asApp.Apps.CreateInstallationToken(t.Context(), w.App().InstallationID+1, nil)
	wantError(t, err, "404")
}

func TestTokenLifetime(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	revoked := "token " + w.mint(t, nil)
	equal(t, "revoking", w.send(t, "DELETE", "/installation/token", nil, "Authorization", revoked).status, 204)
	equal(t, "once revoked", w.send(t, "GET", repoPath, nil, "Authorization", revoked).status, 401)
	equal(t, "revoked", each(w.Tokens(), func(t fake.Token) bool { return t.Revoked }), []bool{false, true})

	w.Age(55 * time.Minute)
	equal(t, "within the hour", w.send(t, "GET", repoPath, nil).status, 200)
	w.Age(5 * time.Minute)
	equal(t, "after the hour", w.send(t, "GET", repoPath, nil).status, 401)
}

func TestTokenReach(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	other := must(w.CreateRepo(owner, "other"))
	scoped := "token " + w.mint(t, &github.InstallationTokenOptions{RepositoryIDs: []int64{other.ID}})
	equal(t, "unscoped", w.send(t, "GET", "/repos/acme/other", nil).status, 200)
	equal(t, "in scope", w.send(t, "GET", "/repos/acme/other", nil, "Authorization", scoped).status, 200)
	equal(t, "out of scope", w.send(t, "GET", repoPath, nil, "Authorization", scoped).status, 404)
	equal(t, "recorded scope", w.Refusals()[0].Permissions, w.Tokens()[1].Permissions)
}

func TestRoutePermissions(t *testing.T) {
	t.Parallel()
	w := newWorld(t)
	type asked = github.InstallationPermissions
	tokens := map[string]string{}
	for label, permissions := range map[string]asked{
		"contents=read": {Contents: new("read")},
		"checks=read":   {Checks: new("read")}, "checks=write": {Checks: new("write")},
		"pull_requests=read": {PullRequests: new("read")}, "pull_requests=write": {PullRequests: new("write")},
		"security_events=read": {SecurityEvents: new("read")}, "security_events=write": {SecurityEvents: new("write")},
	} {
		tokens[label] = w.mint(t, &github.InstallationTokenOptions{Permissions: &permissions})
	}

	for _, tc := range []struct{ method, path, permission string }{
		{"GET", "/compare/main...main", "contents"},
		{"GET", "/pulls", "pull_requests"},
		{"GET", "/pulls/1", "pull_requests"},
		{"GET", "/pulls/1/files", "pull_requests"},
		{"POST", "/check-runs", "checks"},
		{"GET", "/check-runs/1", "checks"},
		{"PATCH", "/check-runs/1", "checks"},
		{"GET", "/commits/main/check-runs", "checks"},
		{"GET", "/issues/1/comments", "pull_requests"},
		{"POST", "/issues/1/comments", "pull_requests"},
		{"PATCH", "/issues/comments/1", "pull_requests"},
		{"DELETE", "/issues/comments/1", "pull_requests"},
		{"GET", "/pulls/1/reviews", "pull_requests"},
		{"POST", "/pulls/1/reviews", "pull_requests"},
		{"DELETE", "/pulls/1/reviews/1", "pull_requests"},
		{"GET", "/pulls/1/comments", "pull_requests"},
		{"PATCH", "/pulls/comments/1", "pull_requests"},
		{"DELETE", "/pulls/comments/1", "pull_requests"},
		{"POST", "/code-scanning/sarifs", "security_events"},
		{"GET", "/code-scanning/sarifs/1", "security_events"},
	} {
		for label, token := range tokens {
			allowed := label == tc.permission+"=write" || tc.method == "GET" && label == tc.permission+"=read"
			status := w.send(t, tc.method, repoPath+tc.path, object{}, "Authorization", "token "+token).status
			if (status != 403) != allowed {
				t.Errorf("%s %s with %s: got %d, want allowed = %t", tc.method, tc.path, label, status, allowed)
			}
		}
	}
}
