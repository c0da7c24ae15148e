package egress

import (
	"cmp"
	"context"
	"os"
	"path/filepath"
	"strings"
	"sync"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/toolchain"
)

// HostClients reads the settings of this host's npm, go and pip. Without npm
// or go, that registry is unknown.
func HostClients() Clients {
	var npm, goProxy, goSumDB, pypi string
	var asking sync.WaitGroup
	asking.Go(func() { npm = npmRegistry() })
	asking.Go(func() { goProxy, goSumDB = goSetting("GOPROXY"), goSetting("GOSUMDB") })
	asking.Go(func() { pypi = pipIndex() })
	asking.Wait()
	return newClients(npm, goProxy, goSumDB, pypi)
}

func npmRegistry() string {
	if registry := cmp.Or(os.Getenv("npm_config_registry"), os.Getenv("NPM_CONFIG_REGISTRY")); registry != "" {
		return registry
	}
	// npm will not print a URL with a password in it, so read the usual file first.
	if home, err := os.UserHomeDir(); err == nil {
		npmrc := cmp.Or(os.Getenv("npm_config_userconfig"), os.Getenv("NPM_CONFIG_USERCONFIG"), filepath.Join(home, ".npmrc"))
		if registry := registryInNpmrc(npmrc); registry != "" {
			return registry
		}
	}
	return askNPM(ask)
}

// Asker returns what a client prints, or "".
type Asker func(program string, args ...string) string

func askNPM(ask Asker) string {
	return ask("npm", "config", "get", "registry", "--no-update-notifier", "--logs-max=0")
}

// AskedClients holds only the registry of one client, "npm" or "go", which is
// not the host's.
func AskedClients(kind string, ask Asker) Clients {
	if kind == "npm" {
		return newClients(askNPM(ask), "", "", "")
	}
	proxy, sumDB, _ := strings.Cut(ask("go", "env", "GOPROXY", "GOSUMDB"), "\n")
	return newClients("", proxy, sumDB, "")
}

func registryInNpmrc(path string) string {
	content, _ := os.ReadFile(path) // a missing file names none
	var registry string
	for line := range strings.Lines(string(content)) {
		if key, value, _ := strings.Cut(line, "="); strings.TrimSpace(key) == "registry" {
			registry = strings.Trim(strings.TrimSpace(value), `"'`)
		}
	}
	if strings.Contains(registry, "${") {
		return "" // for npm to expand
	}
	return publicPart(registry)
}

func goSetting(name string) string {
	if value := os.Getenv(name); value != "" {
		return value
	}
	return ask("go", "env", name)
}

func pipIndex() string {
	if index := cmp.Or(os.Getenv("PIP_INDEX_URL"), os.Getenv("UV_DEFAULT_INDEX")); index != "" {
		return index
	}
	return indexInPipConfig(ask("python3", "-m", "pip", "config", "list"))
}

func indexInPipConfig(listing string) string {
	settings := map[string]string{}
	for line := range strings.Lines(listing) {
		key, value, _ := strings.Cut(strings.TrimSpace(line), "=")
		settings[key] = strings.Trim(value, `"'`)
	}
	return cmp.Or(settings["install.index-url"], settings["global.index-url"])
}

// ask is the host's Asker.
func ask(program string, args ...string) string {
	return toolchain.Ask(context.Background(), program, args...)
}
