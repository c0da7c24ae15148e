package fake

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net/http"
	"slices"
	"strconv"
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

func (t Token) reaches(repo *Repo) bool {
	return t.RepositoryIDs == nil || slices.Contains(t.RepositoryIDs, repo.ID)
}

type token struct {
	Token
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

// liveToken finds a token that is neither revoked nor expired, or else the zero Token.
func (g *GitHub) liveToken(value string) Token {
	g.mu.Lock()
	defer g.mu.Unlock()
	for _, t := range slices.Backward(g.tokens) {
		if t.Value == value && !t.Revoked && now().Before(t.expiresAt) {
			return t.Token
		}
	}
	return Token{}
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

func mintToken(c *call) (reply, error) {
	if c.req.PathValue("installation") != strconv.Itoa(installationID) {
		return reply{}, errNotFound
	}
	var asked mintRequest
	if len(c.body) > 0 {
		if err := c.decode(&asked); err != nil {
			return reply{}, err
		}
	}
	permissions, err := asked.permissions()
	if err != nil {
		return reply{}, err
	}

	g := c.github
	g.mu.Lock()
	defer g.mu.Unlock()
	repos, err := asked.selectFrom(g.repos)
	if err != nil {
		return reply{}, err
	}
	minted := &token{Token{Value: newTokenValue(), Permissions: permissions}, now().Add(tokenLifetime)}
	answer := tokenJSON{minted.Value, minted.expiresAt, permissions, "all", nil}
	for _, repo := range repos {
		minted.RepositoryIDs = append(minted.RepositoryIDs, repo.ID)
		answer.RepositorySelection = "selected"
		answer.Repositories = append(answer.Repositories, repo.json())
	}
	g.tokens = append(g.tokens, minted)
	return reply{http.StatusCreated, answer}, nil
}

func (m mintRequest) permissions() (Permissions, error) {
	if len(m.Permissions) == 0 {
		return granted, nil
	}
	scoped := Permissions{Metadata: Read}
	for name, access := range m.Permissions {
		if !granted.allow(permission{name, access}) {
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
		indexes = append(indexes, slices.IndexFunc(installed, func(r *Repo) bool { return strings.EqualFold(r.Name, name) }))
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
	for _, t := range c.github.tokens {
		if t.Value == c.token.Value {
			t.Revoked = true
		}
	}
	return reply{status: http.StatusNoContent}, nil
}
