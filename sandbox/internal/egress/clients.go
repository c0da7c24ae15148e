// Package egress lets a sandbox with no network reach package registries, and
// nothing else, through an HTTP proxy on the host.
package egress

import (
	"cmp"
	"context"
	"errors"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Address is "host:port", in lower case.
type Address string

// ParseAddress reads "host" (port 443), "host:port", or an http or https URL.
func ParseAddress(text string) (Address, error) {
	text = strings.TrimSpace(text)
	if !strings.Contains(text, "://") {
		text = "https://" + text
	}
	u := parseURL(text)
	if u == nil || strings.ContainsAny(u.Host, "*,") {
		// Only what follows the last @ is sure to hold no password.
		shown := strings.TrimPrefix(text[strings.LastIndex(text, "@")+1:], "https://")
		return "", errors.New("cannot allow the registry " + strconv.Quote(shown) + "; give one host, host:port, or http or https URL, with no wildcard")
	}
	return addressOf(u), nil
}

func addressOf(u *url.URL) Address {
	port := "443"
	if u.Scheme == "http" {
		port = "80"
	}
	return Address(net.JoinHostPort(strings.ToLower(u.Hostname()), cmp.Or(u.Port(), port)))
}

// parseURL returns an http or https URL without the parts that may hold
// credentials, or nil.
func parseURL(text string) *url.URL {
	u, err := url.Parse(strings.TrimSpace(text))
	if err != nil || u.Hostname() == "" || (u.Scheme != "http" && u.Scheme != "https") {
		return nil
	}
	return &url.URL{Scheme: u.Scheme, Host: u.Host, Path: u.Path, RawPath: u.RawPath}
}

// The public registries are always allowed, since lockfiles name them.
const (
	publicNPM       = "https://registry.npm.example/"
	publicGoProxy   = "https://proxy.go.example"
	publicGoSumDB   = "sum.go.example"
	publicPyPI      = "https://pypi.org/simple"
	publicPyPIFiles = "https://files.pythonhosted.org"
)

// Clients holds where the host's package clients download from. It holds no
// credentials.
type Clients struct {
	npm, pypi string
	goProxies []string
	// goSumDB is "off", or a name with an optional "+key", and then optionally a URL.
	goSumDB []string
}

// HostClients reads the settings of this host's npm, go and pip. One that is
// missing or unreadable gives the public registry.
func HostClients() Clients {
	var npm, goProxy, goSumDB string
	var asking sync.WaitGroup
	asking.Go(func() { npm = npmRegistry() })
	asking.Go(func() { goProxy, goSumDB = goSetting("GOPROXY"), goSetting("GOSUMDB") })
	asking.Wait()
	return newClients(npm, goProxy, goSumDB, cmp.Or(os.Getenv("PIP_INDEX_URL"), os.Getenv("UV_DEFAULT_INDEX")))
}

func newClients(npm, goProxy, goSumDB, pypi string) Clients {
	c := Clients{npm: cmp.Or(publicPart(npm), publicNPM), pypi: cmp.Or(publicPart(pypi), publicPyPI)}
	// This drops "direct" and "off" too: there is no way out but a proxy.
	for _, proxy := range strings.FieldsFunc(goProxy, func(r rune) bool { return r == ',' || r == '|' }) {
		if strings.Contains(proxy, ".") && !strings.Contains(proxy, "://") {
			proxy = "https://" + proxy
		}
		if proxy = publicPart(proxy); proxy != "" {
			c.goProxies = append(c.goProxies, proxy)
		}
	}
	if len(c.goProxies) == 0 {
		c.goProxies = []string{publicGoProxy}
	}
	sumDB := append(strings.Fields(goSumDB), publicGoSumDB)
	c.goSumDB = []string{sumDB[0]}
	if len(sumDB) > 2 && publicPart(sumDB[1]) != "" {
		c.goSumDB = append(c.goSumDB, publicPart(sumDB[1]))
	}
	return c
}

func publicPart(text string) string {
	if u := parseURL(text); u != nil {
		return u.String()
	}
	return ""
}

// Addresses returns the registries to allow.
func (c Clients) Addresses() []Address {
	registries := slices.Concat([]string{c.npm, c.pypi, publicNPM, publicGoProxy, publicGoSumDB, publicPyPI, publicPyPIFiles}, c.goProxies)
	if name, _, _ := strings.Cut(c.goSumDB[0], "+"); len(c.goSumDB) > 1 {
		registries = append(registries, c.goSumDB[1])
	} else if name != "off" {
		registries = append(registries, name)
	}
	var addresses []Address
	for _, registry := range registries {
		if address, err := ParseAddress(registry); err == nil {
			addresses = append(addresses, address)
		}
	}
	slices.Sort(addresses)
	return slices.Compact(addresses)
}

// Env returns the variables that send package clients to these registries and
// keep them from asking for anything but packages.
func (c Clients) Env() []string {
	return []string{
		"npm_config_registry=" + c.npm,
		"npm_config_audit=false",
		"npm_config_fund=false",
		"npm_config_update_notifier=false",
		"GOPROXY=" + strings.Join(c.goProxies, ","),
		"GOSUMDB=" + strings.Join(c.goSumDB, " "),
		"PIP_INDEX_URL=" + c.pypi,
		"PIP_DISABLE_PIP_VERSION_CHECK=1",
		"UV_DEFAULT_INDEX=" + c.pypi,
	}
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
	return ask("npm", "config", "get", "registry", "--no-update-notifier", "--logs-max=0")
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

// ask returns what a client prints, or "". It runs outside any project, whose
// own settings must not widen the allow-list.
func ask(program string, args ...string) string {
	ctx, cancel := context.WithTimeout(context.Background(), 30*time.Second)
	defer cancel()
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.WaitDelay = "/", time.Second
	answer, err := cmd.Output()
	if err != nil {
		return ""
	}
	return strings.TrimSpace(string(answer))
}
