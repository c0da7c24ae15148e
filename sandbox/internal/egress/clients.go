package egress

import (
	"cmp"
	"net/url"
	"slices"
	"strings"
)

const (
	publicNPM       = "https://registry.npm.example/"
	publicYarnFiles = "https://repo.yarnpkg.com"
	publicGoProxy   = "https://proxy.go.example"
	publicGoSumDB   = "sum.go.example"
	publicPyPI      = "https://pypi.org/simple"
	publicPyPIFiles = "https://files.pythonhosted.org"
)

// YarnRegistry is yarn's name for the npm registry, which its lockfiles record.
const YarnRegistry Address = "registry.yarnpkg.com:443"

// PublicRegistries are the package clients' defaults. Lockfiles name them
// whatever this host's settings are.
func PublicRegistries() []Address {
	return addressesOf(publicNPM, string(YarnRegistry), publicYarnFiles, publicGoProxy, publicGoSumDB, publicPyPI, publicPyPIFiles)
}

// Clients holds where the host's package clients download from. It holds no
// credentials.
type Clients struct {
	npm, pypi string
	goProxies []string
	// goSumDB is "off", or a name with an optional "+key", and then optionally a URL.
	goSumDB []string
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

// NPM returns the URL of the npm registry.
func (c Clients) NPM() *url.URL { return parseURL(c.npm) }

// Addresses returns the registries that these clients download from.
func (c Clients) Addresses() []Address {
	registries := append([]string{c.npm, c.pypi}, c.goProxies...)
	if slices.Equal(addressesOf(c.pypi), addressesOf(publicPyPI)) {
		registries = append(registries, publicPyPIFiles)
	}
	if name, _, _ := strings.Cut(c.goSumDB[0], "+"); len(c.goSumDB) > 1 {
		registries = append(registries, c.goSumDB[1])
	} else if name != "off" {
		registries = append(registries, name)
	}
	return addressesOf(registries...)
}

func addressesOf(registries ...string) []Address {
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
	npm := strings.TrimSuffix(c.npm, "/")
	// Yarn 2 and later stop at a YARN_ variable that they do not know, so yarn 1
	// is left to read npm's.
	env := []string{
		"npm_config_registry=" + npm + "/",
		"npm_config_audit=false",
		"npm_config_fund=false",
		"npm_config_update_notifier=false",
		"pnpm_config_registry=" + npm + "/",
		"BUN_CONFIG_REGISTRY=" + npm + "/",
		"COREPACK_NPM_REGISTRY=" + npm,
		"YARN_NPM_REGISTRY_SERVER=" + npm,
		"YARN_ENABLE_TELEMETRY=0",
		"GOPROXY=" + strings.Join(c.goProxies, ","),
		"GOSUMDB=" + strings.Join(c.goSumDB, " "),
		"PIP_INDEX_URL=" + c.pypi,
		"PIP_DISABLE_PIP_VERSION_CHECK=1",
		"UV_DEFAULT_INDEX=" + c.pypi,
	}
	// These two clients use plain HTTP only where they are told to.
	if u := c.NPM(); u.Scheme == "http" {
		env = append(env, "YARN_UNSAFE_HTTP_WHITELIST="+u.Hostname())
	}
	if u := parseURL(c.pypi); u.Scheme == "http" {
		env = append(env, "PIP_TRUSTED_HOST="+u.Host)
	}
	return env
}
