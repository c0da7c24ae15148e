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
		"registry.example:70000":         "",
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
	public := []Address{"files.pythonhosted.org:443", "pypi.org:443"}
	if diff := cmp.Diff(public, HostClients().Addresses()); diff != "" {
		t.Errorf("with no clients (-want +got):\n%s", diff)
	}
	if bare := HostClients(); !slices.Equal(bare.Unknown(), []string{"npm", "go"}) || strings.Contains(strings.Join(bare.Env(), " "), "registry=") {
		t.Errorf("with no clients, %q are unknown and the variables are %q", bare.Unknown(), bare.Env())
	}

	npmrc := "@scope:registry=https://scoped.example\nregistry = \"https://u:secret@npm.example/r/\"\n_authToken=secret\n"
	if err := os.WriteFile(filepath.Join(home, ".npmrc"), []byte(npmrc), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("GOPROXY", "http://u:secret@go.example:3000|go2.example,file:///cache.d,direct")
	t.Setenv("GOSUMDB", "sum.example+key https://u:secret@sums.example")
	t.Setenv("PIP_INDEX_URL", "https://pip.example/simple?token=secret")
	clients := HostClients()

	want := []Address{"go.example:3000", "go2.example:443", "npm.example:443", "pip.example:443", "sums.example:443"}
	if diff := cmp.Diff(want, clients.Addresses()); diff != "" {
		t.Errorf("with settings (-want +got):\n%s", diff)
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

func TestIndexInPipConfig(t *testing.T) {
	global := "global.cert='ca.pem'\nglobal.index-url='https://a.example/simple'\n"
	for listing, want := range map[string]string{
		"":     "",
		global: "https://a.example/simple",
		"install.index-url='https://b.example/simple'\n" + global: "https://b.example/simple",
	} {
		if got := indexInPipConfig(listing); got != want {
			t.Errorf("%q: got %q, want %q", listing, got, want)
		}
	}
}

func TestMirrorsReplaceTheHostsSettings(t *testing.T) {
	mirrors, err := ParseMirrors([]string{"npm=http://npm.example:4873/r", " pypi = http://pypi.example/simple", "go=https://go.example"})
	must(t, err)
	clients := mirrors.Or(newClients("https://old.example", "https://old.example", "off", ""))

	if diff := cmp.Diff([]Address{"go.example:443", "npm.example:4873", "pypi.example:80"}, clients.Addresses()); diff != "" {
		t.Errorf("addresses (-want +got):\n%s", diff)
	}
	env := clients.Env()
	for _, pair := range []string{
		"npm_config_registry=http://npm.example:4873/r/",
		"pnpm_config_registry=http://npm.example:4873/r/",
		"BUN_CONFIG_REGISTRY=http://npm.example:4873/r/",
		"YARN_NPM_REGISTRY_SERVER=http://npm.example:4873/r",
		"YARN_UNSAFE_HTTP_WHITELIST=npm.example",
		"PIP_INDEX_URL=http://pypi.example/simple",
		"PIP_TRUSTED_HOST=pypi.example",
		"UV_DEFAULT_INDEX=http://pypi.example/simple",
		"GOPROXY=https://go.example",
	} {
		if !slices.Contains(env, pair) {
			t.Errorf("%q lacks %q", env, pair)
		}
	}
}

func TestBadMirrors(t *testing.T) {
	for entry, want := range map[string]string{
		"https://u:secret@m.example":           "no known kind",
		"cargo=https://m.example":              "no known kind",
		"go=https://m.example":                 "second go mirror",
		"npm=https://u:secret@m.example":       "REFEREE_REGISTRY_CREDENTIALS",
		"npm=https://m.example/?token=secret":  "REFEREE_REGISTRY_CREDENTIALS",
		"npm=https://u:secret/x@m.example":     "not valid",
		"npm=m.example":                        "not valid",
		"npm=":                                 "not valid",
		"pypi=file:///secret":                  "not valid",
		"pypi=https://a.example/,https://b.ex": "not valid",
	} {
		_, err := ParseMirrors([]string{"go=https://go.example", entry})
		if err == nil || !strings.Contains(err.Error(), want) || !strings.Contains(err.Error(), "mirror 2") || strings.Contains(err.Error(), "secret") {
			t.Errorf("%q: got %v, want an error about mirror 2 with %q and no secret", entry, err, want)
		}
	}
}
