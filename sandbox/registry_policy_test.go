package sandbox

import (
	"io"
	"slices"
	"testing"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/egress"
)

func TestOnlyRegistriesInUseMayBePrivate(t *testing.T) {
	access, err := newRegistryAccess(Options{Mirrors: []string{"npm=https://npm.example"}, Registries: []string{"extra.example"}})
	if err != nil {
		t.Fatal(err)
	}
	policy := access.policy(Command{}, io.Discard)
	for address, want := range map[egress.Address]bool{
		"npm.example:443": true, "extra.example:443": true,
		"repo.yarnpkg.com:443": false, egress.YarnRegistry: false,
	} {
		if listed, public := slices.Contains(policy.Allowed, address), slices.Contains(policy.Public, address); listed != want || public == want {
			t.Errorf("%s: listed is %t and public is %t, want %t and %t", address, listed, public, want, !want)
		}
	}
}
