package pages

import (
	"context"
	"log/slog"
	"net/http"
	"time"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/store"
	"github.com/mcp-referee/mcp-referee/app/internal/web"
)

// The paths under which a router must serve a Site.
const (
	RunPath   = "/runs/"
	BadgePath = "/badge/"
)

const (
	// recheckAfter is how long GitHub's word that a repository is public goes unquestioned.
	recheckAfter = time.Hour
	// trustFor is how long that word keeps a badge up while GitHub gives no new one.
	trustFor = 24 * time.Hour
	// recheckWait is under the time that GitHub's image proxy allows.
	recheckWait = 3 * time.Second
)

// Site answers from the database alone.
type Site struct {
	Store *store.Store
	// GitHub is only asked for addresses.
	GitHub    *gh.App
	PublicURL string
	Logger    *slog.Logger
}

// RunURL is the address of the page with this key, and empty without a key.
func RunURL(publicURL, key string) string {
	if key == "" {
		return ""
	}
	return publicURL + RunPath + key
}

// recheck has a worker ask GitHub whether a repository is still public, should an event have been
// lost. The store rations that. The request that got its turn waits for the answer, and so do all
// others once the last word is too old to go by, such as those for a README's second badge.
func (s *Site) recheck(ctx context.Context, known gh.Profile) (gh.Profile, error) {
	if !known.Public || time.Since(known.AsOf) < recheckAfter {
		return known, nil
	}
	if asked, err := s.Store.AskForProfile(ctx, known.Repo, recheckAfter); err != nil || !asked && trusted(known) {
		return known, err
	}
	deadline := time.Now().Add(recheckWait)
	for pause := 25 * time.Millisecond; time.Now().Before(deadline); pause *= 2 {
		time.Sleep(min(pause, time.Until(deadline)))
		if fresh, err := s.Store.Profile(ctx, known.ID); err != nil || !fresh.AsOf.Equal(known.AsOf) {
			return fresh, err
		}
	}
	return known, nil
}

func trusted(profile gh.Profile) bool { return time.Since(profile.AsOf) <= trustFor }

// fail logs no path, since that may hold a key.
func (s *Site) fail(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() == nil {
		s.Logger.Error("a page could not be served", "error", err)
	}
	web.Error(w, r, http.StatusServiceUnavailable, "This page cannot be shown now",
		"Try again in a minute. If that does not help, the App's operator finds the cause in its log.")
}
