package sandbox

import (
	"cmp"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"os"
	"slices"
	"sync"

	"github.com/mcp-referee/mcp-referee/sandbox/internal/egress"
)

// registryAccess is what a command needs to install packages.
type registryAccess struct {
	extra []egress.Address
	// clients is lazy, because asking the clients takes most of a second.
	clients func() egress.Clients
	// proxied is false where commands use the host's network directly.
	proxied bool
	logins  egress.Logins
	// authority and roots are nil unless the proxy can end TLS.
	authority *egress.Authority
	roots     func() *x509.CertPool
	// caBundle is what commands trust. It is empty if the host has none.
	caBundle []byte
}

func newRegistryAccess(opts Options) (*registryAccess, error) {
	mirrors, err := egress.ParseMirrors(opts.Mirrors)
	if err != nil {
		return nil, err
	}
	a := &registryAccess{
		clients: sync.OnceValue(func() egress.Clients { return egress.HostClients().With(mirrors) }),
		proxied: opts.Backend != None,
	}
	for _, registry := range opts.Registries {
		address, err := egress.ParseAddress(registry)
		if err != nil {
			return nil, err
		}
		a.extra = append(a.extra, address)
	}
	if a.logins, err = readLogins(opts.CredentialsFile); err != nil {
		return nil, err
	}
	a.extra = slices.AppendSeq(a.extra, maps.Keys(a.logins))
	if a.caBundle, err = loadCABundle(opts.CABundle); err != nil {
		return nil, err
	}
	if a.proxied {
		if err := a.addAuthority(); err != nil {
			return nil, err
		}
	}
	return a, nil
}

func readLogins(path string) (egress.Logins, error) {
	if path == "" {
		return egress.Logins{}, nil
	}
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fmt.Errorf("read the registry credentials: %w; set REFEREE_REGISTRY_CREDENTIALS to a netrc file that this user can read", err)
	}
	logins, err := egress.ParseNetrc(string(content))
	if err != nil {
		return nil, fmt.Errorf("read the registry credentials in %s: %w", path, err)
	}
	return logins, nil
}

// addAuthority makes commands trust the proxy for the hosts whose requests it
// has to change.
func (a *registryAccess) addAuthority() (err error) {
	bundle := a.caBundle
	if len(bundle) == 0 {
		if len(a.logins) > 0 {
			return errors.New("registry credentials need a CA bundle to verify the registry, and this host has none; set REFEREE_CA_BUNDLE")
		}
		return nil // on its own, the authority would displace the clients' built-in ones
	}
	if a.authority, err = egress.NewAuthority(append(slices.Collect(maps.Keys(a.logins)), egress.YarnRegistry)); err != nil {
		return err
	}
	a.roots = sync.OnceValue(func() *x509.CertPool {
		pool := x509.NewCertPool()
		pool.AppendCertsFromPEM(bundle)
		return pool
	})
	a.caBundle = slices.Concat(bundle, a.authority.PEM)
	return nil
}

// policy is the proxy's policy for one command. Refusals are told to notes.
func (a *registryAccess) policy(cmd Command, notes io.Writer) egress.Policy {
	clients := a.clients()
	policy := egress.Policy{
		Allowed:  slices.Concat(clients.Addresses(), a.extra),
		Public:   egress.PublicRegistries(),
		Upstream: http.ProxyFromEnvironment,
		Notes:    notes,
	}
	if a.authority == nil {
		return policy
	}
	policy.Authority, policy.Roots = a.authority, a.roots()
	if cmd.Credentials {
		policy.Logins = a.logins
	}
	if clients.NPM() != nil && !slices.Contains(policy.Allowed, egress.YarnRegistry) {
		policy.Aliases = map[egress.Address]*url.URL{egress.YarnRegistry: clients.NPM()}
	}
	return policy
}

// UnknownRegistries returns a sentence for each package registry that installs
// cannot reach, because neither a client on this host nor a mirror names it.
// With Docker there is none, since the clients in the images are asked too.
func (r *Runner) UnknownRegistries() []string {
	if r.name == Docker {
		return nil
	}
	var sentences []string
	for _, kind := range r.registries.clients().Unknown() {
		sentences = append(sentences, fmt.Sprintf(
			"Installs with %[1]s will fail, as this host has no %[1]s that names its registry. Install %[1]s, or add %[1]s=URL to REFEREE_MIRRORS.", kind))
	}
	return sentences
}

// clientEnv points package clients at the registries and at caFile, if any.
// The caller adds the usual proxy variables.
func (a *registryAccess) clientEnv(caFile string) []string {
	env := append(a.clients().Env(), a.yarnProxyEnv()...)
	if caFile != "" {
		for _, name := range []string{"SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "REQUESTS_CA_BUNDLE", "PIP_CERT", "CURL_CA_BUNDLE", "GIT_SSL_CAINFO"} {
			env = append(env, name+"="+caFile)
		}
	}
	return env
}

// yarnProxyEnv is for yarn 2 and later, which ignore the usual variables.
func (a *registryAccess) yarnProxyEnv() []string {
	var env []string
	for _, names := range [][2]string{{"HTTPS_PROXY", "https_proxy"}, {"HTTP_PROXY", "http_proxy"}} {
		proxy := cmp.Or(os.Getenv(names[0]), os.Getenv(names[1]))
		if a.proxied {
			proxy = "http://" + egress.GuestAddress
		}
		if proxy != "" {
			env = append(env, "YARN_"+names[0]+"="+proxy)
		}
	}
	return env
}
