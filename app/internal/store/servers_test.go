package store

import (
	"crypto/rand"
	"slices"
	"testing"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
)

func TestAServersPathMayHaveAnyLength(t *testing.T) {
	onBoth(t, func(f fixture) {
		var long string
		for len(long) < 4000 { // Random, since PostgreSQL compresses what it indexes.
			long += rand.Text()
		}
		run := f.track(cause, pull(1), RunOptions{})
		f.Must(f.Establish(f.Context(), run, []string{long + "a", long + "a"}))
		want := []string{long + "a", long + "b"}
		f.Must(f.Establish(f.Context(), run, want))
		paths, err := f.EstablishedServers(f.Context(), cause.Repo.ID)
		if slices.Sort(paths); err != nil || !slices.Equal(paths, want) {
			f.Errorf("got %d paths, %v", len(paths), err)
		}
	})
}

func TestAServerIsForgottenOnlyWithItsPresentOwner(t *testing.T) {
	onBoth(t, func(f fixture) {
		moved := cause
		moved.Repo.InstallationID++
		var run Run
		for _, owner := range []Cause{cause, moved} {
			run = f.track(owner, pull(1), RunOptions{})
			f.Must(f.Establish(f.Context(), run, []string{"."}))
		}
		f.Must(f.Forget(f.Context(), gh.Repo{InstallationID: cause.Repo.InstallationID}))
		f.Expect(`SELECT path FROM established_servers`, ".")
		f.Must(f.Forget(f.Context(), moved.Repo))
		f.Must(f.Establish(f.Context(), run, []string{"."}))
		f.Expect(`SELECT path FROM established_servers`, "")
	})
}
