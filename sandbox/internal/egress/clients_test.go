package egress

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]Address{
		"Registry.Example":               "registry.example:443",
		"registry.example:8443":          "registry.example:8443",
		"http://registry.example/npm/":   "registry.example:80",
		"https://u:p@registry.example/x": "registry.example:443",
		"[2001:db8::1]:4873":             "[2001:db8::1]:4873",
		"":                               "",
		"a.example,b.example":            "",
		"*.example":                      "",
		"ftp://u:secret@example":         "",
	} {
		got, err := ParseAddress(text)
		if got != want || (err != nil) != (want == "") || (err != nil && strings.Contains(err.Error(), "secret")) {
			t.Errorf("ParseAddress(%q) = %q, %v; want %q", text, got, err, want)
		}
	}
}

func TestHostClients(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	for _, name := range []string{
		"PATH", "npm_config_registry", "NPM_CONFIG_REGISTRY", "npm_config_userconfig", "NPM_CONFIG_USERCONFIG",
		"GOPROXY", "GOSUMDB", "PIP_INDEX_URL", "UV_DEFAULT_INDEX",
	} {
		t.Setenv(name, "")
	}
	public := []Address{"files.pythonhosted.org:443", "proxy.go.example:443", "pypi.org:443", "registry.npm.example:443", "sum.go.example:443"}
	if diff := cmp.Diff(public, HostClients().Addresses()); diff != "" {
		t.Errorf("with no clients (-want +got):\n%s", diff)
	}

	npmrc := "@scope:registry=https://scoped.example\nregistry = \"https://u:secret@npm.example/r/\"\n_authToken=secret\n"
	if err := os.WriteFile(filepath.Join(home, ".npmrc"), []byte(npmrc), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOPROXY", "http://u:secret@go.example:3000|go2.example,file:///cache.d,direct")
	t.Setenv("GOSUMDB", "sum.example+key https://u:secret@sums.example")
	t.Setenv("PIP_INDEX_URL", "https://pip.example/simple?token=secret")
	clients := HostClients()

	want := slices.Concat(public, []Address{"go.example:3000", "go2.example:443", "npm.example:443", "pip.example:443", "sums.example:443"})
	slices.Sort(want)
	if diff := cmp.Diff(want, clients.Addresses()); diff != "" {
		t.Errorf("with mirrors (-want +got):\n%s", diff)
	}
	env := clients.Env()
	for _, pair := range []string{
		"npm_config_registry=https://npm.example/r/",
		"GOPROXY=http://go.example:3000,https://go2.example",
		"GOSUMDB=sum.example+key https://sums.example",
		"PIP_INDEX_URL=https://pip.example/simple",
	} {
		if !slices.Contains(env, pair) {
			t.Errorf("%q lacks %q", env, pair)
		}
	}
}
