package fake

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

const (
	tokenLifetime        = time.Hour
	maxTokenRepositories = 500
)

// Token is an installation token that the App minted.
type Token struct {
	Value string
	// RepositoryIDs is nil for a token that reaches every repository.
	RepositoryIDs []int64
	// Permissions always include reading metadata, asked for or not.
	Permissions Permissions
	Revoked     bool
}

type token struct {
	grant
	expiresAt time.Time
}

// Tokens lists every token minted so far, oldest first.
func (g *GitHub) Tokens() []Token {
	g.mu.Lock()
	defer g.mu.Unlock()
	return convert(g.tokens, func(t *token) Token {
		snapshot := t.Token
		snapshot.RepositoryIDs = slices.Clone(t.RepositoryIDs)
		return snapshot
	})
}

type mintRequest struct {
	RepositoryIDs []int64           `json:"repository_ids"`
	Repositories  []string          `json:"repositories"`
	Permissions   map[string]Access `json:"permissions"`
}

type tokenJSON struct {
	Token               string      `json:"token"`
	ExpiresAt           time.Time   `json:"expires_at"`
	Permissions         Permissions `json:"permissions"`
	RepositorySelection string      `json:"repository_selection"`
	Repositories        []repoJSON  `json:"repositories,omitempty"`
}

func mintToken(c *call, in *Installation) (reply, error) {
	if !in.suspendedAt.IsZero() {
		return reply{}, errSuspended
	}
	var asked mintRequest
	if len(c.body) > 0 {
		if err := c.decode(&asked); err != nil {
			return reply{}, err
		}
	}
	permissions, err := asked.permissionsWithin(in.permissions)
	if err != nil {
		return reply{}, err
	}
	repos, err := asked.selectFrom(in.repos())
	if err != nil {
		return reply{}, err
	}
	g := c.github
	minted := &token{grant{Token{Value: newTokenValue(), Permissions: permissions}, in}, now().Add(tokenLifetime)}
	if faults := g.options.Faults; faults != nil {
		faults.TokenMinted(minted.Value)
	}
	answer := tokenJSON{minted.Value, minted.expiresAt, permissions, in.selection(), nil}
	for _, repo := range repos {
		minted.RepositoryIDs = append(minted.RepositoryIDs, repo.ID)
		answer.RepositorySelection = "selected"
		answer.Repositories = append(answer.Repositories, repo.json())
	}
	g.tokens, g.tokensByValue[minted.Value] = append(g.tokens, minted), minted
	return reply{http.StatusCreated, answer}, nil
}

func (m mintRequest) permissionsWithin(approved Permissions) (Permissions, error) {
	if len(m.Permissions) == 0 {
		return approved, nil
	}
	scoped := Permissions{Metadata: Read}
	for name, access := range m.Permissions {
		if !approved.allow(permission{name, access}) {
			return Permissions{}, refuse(http.StatusUnprocessableEntity, "The permissions requested are not granted to this installation.")
		}
		*scoped.field(name) = access
	}
	return scoped, nil
}

// selectFrom returns the repositories that the request names, if any.
func (m mintRequest) selectFrom(installed []*Repo) ([]*Repo, error) {
	if count := len(m.RepositoryIDs) + len(m.Repositories); count > maxTokenRepositories {
		return nil, tooManyItems(maxTokenRepositories, count)
	}
	var indexes []int
	for _, id := range m.RepositoryIDs {
		indexes = append(indexes, slices.IndexFunc(installed, func(r *Repo) bool { return r.ID == id }))
	}
	for _, name := range m.Repositories {
		indexes = append(indexes, slices.IndexFunc(installed, func(r *Repo) bool { return strings.EqualFold(r.currentName(), name) }))
	}
	if slices.Contains(indexes, -1) {
		return nil, refuse(http.StatusUnprocessableEntity,
			"There is at least one repository that does not exist or is not accessible to the parent installation.")
	}
	slices.Sort(indexes)
	return convert(slices.Compact(indexes), func(i int) *Repo { return installed[i] }), nil
}

// newTokenValue has the current format: about 520 characters that vary in
// number, with two dots, and always a hyphen, which early redaction patterns miss.
func newTokenValue() string {
	noise := make([]byte, 366)
	rand.Read(noise)
	body := base64.RawURLEncoding.EncodeToString(noise[:360+int(noise[0])%7])
	return fmt.Sprintf("ghs_%d_eyJhbGciOiJFUzI1NiJ9.%s.-_%s", appID, body[:400], body[400:])
}

func revokeToken(c *call) (reply, error) {
	c.github.mu.Lock()
	defer c.github.mu.Unlock()
	c.github.tokensByValue[c.token.Value].Revoked = true
	return reply{status: http.StatusNoContent}, nil
}
