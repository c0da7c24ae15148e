package fake

import (
	"net/http"
	"slices"
)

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
	}
	if faults := g.options.Faults; faults != nil {
		if err := faults.TokenUsed(value); err != nil {
			return grant{}, err
		}
	}
	return t.grant, nil
}
