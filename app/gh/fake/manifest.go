package fake

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	manifestCodeLifetime = time.Hour
	maxAppNameBytes      = 34
)

type manifest struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	URL         string `json:"url"`
	Hook        struct {
		URL    string `json:"url"`
		Active *bool  `json:"active"`
	} `json:"hook_attributes"`
	RedirectURL string            `json:"redirect_url"`
	SetupURL    string            `json:"setup_url"`
	Public      bool              `json:"public"`
	Events      []string          `json:"default_events"`
	Permissions map[string]Access `json:"default_permissions"`
}

// AllowLoopbackWebhook lets a manifest give a webhook URL on this machine,
// which GitHub refuses, and deliveries then go there. Any other URL in a
// manifest is only shown in the hook config: deliveries go on going where
// [GitHub.SetWebhookURL] says, so that no manifest makes them leave the machine.
func (g *GitHub) AllowLoopbackWebhook() { g.loopbackHooks.Store(true) }

// readManifest returns the App that a manifest describes, and where the browser goes afterwards.
func (g *GitHub) readManifest(text string) (app registration, redirectURL string, err error) {
	var m manifest
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := cmp.Or(json.Unmarshal([]byte(text), &struct{}{}), decoder.Decode(&m)); err != nil {
		return app, "", fmt.Errorf("the form's manifest field does not hold a manifest in JSON: %w", err)
	}
	app = registration{
		name: m.Name, hookURL: m.Hook.URL, setupURL: m.SetupURL,
		events: append([]string{}, m.Events...), permissions: Permissions{Metadata: Read},
	}
	switch {
	case !isWebURL(m.URL):
		err = errors.New(`"url" wasn't supplied, or is not a URL`)
	case !isWebURL(m.RedirectURL):
		err = errors.New(`"redirect_url" wasn't supplied, or is not a URL`)
	case !isWebURL(m.SetupURL):
		err = errors.New(`"setup_url" wasn't supplied, or is not a URL`)
	case m.Public || m.Hook.Active != nil && !*m.Hook.Active:
		err = errors.New("this server takes only a private App with an active webhook")
	case !isWebURL(app.hookURL):
		err = errors.New(`"hook_attributes.url" wasn't supplied, or is not a URL`)
	case isLoopback(app.hookURL) && !g.loopbackHooks.Load():
		err = errors.New("hook url is not supported because it isn't reachable over the public Internet")
	default:
		err = m.grantTo(&app.permissions)
	}
	return app, m.RedirectURL, err
}

func (m manifest) grantTo(permissions *Permissions) error {
	for _, name := range slices.Sorted(maps.Keys(m.Permissions)) {
		field, access := permissions.field(name), m.Permissions[name]
		if field == nil || !Write.covers(access) {
			return fmt.Errorf("default permission %q: %q is not one that this server knows", name, access)
		}
		*field = access
	}
	for _, name := range m.Events {
		if !permissions.allow(eventPermissions[name]) {
			return fmt.Errorf("default events are not supported by permissions: %s", name)
		}
	}
	return nil
}

func isLoopback(rawURL string) bool {
	u, err := url.Parse(rawURL)
	if err != nil {
		return false
	}
	address, _ := netip.ParseAddr(u.Hostname())
	return address.IsLoopback() || strings.EqualFold(u.Hostname(), "localhost")
}

var notInSlug = regexp.MustCompile(`[^a-z0-9]+`)

// register makes app the one App, which keeps its id, key and secret, and returns the code that fetches them.
func (g *GitHub) register(app registration, name, owner string) (code string, err error) {
	app.name, app.owner = name, cmp.Or(owner, maintainer)
	app.slug = strings.Trim(notInSlug.ReplaceAllString(strings.ToLower(name), "-"), "-")
	if app.slug == "" || len(name) > maxAppNameBytes {
		return "", fmt.Errorf("name cannot be blank, or longer than %d characters", maxAppNameBytes)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.registration.Store(&app)
	if isLoopback(app.hookURL) {
		g.SetWebhookURL(app.hookURL)
	}
	code = strings.ToLower(rand.Text())
	g.manifestCodes[code] = now().Add(manifestCodeLifetime)
	return code, nil
}

// convertManifest takes no credentials, and each code once.
func convertManifest(c *call) (any, error) {
	g, code := c.github, c.req.PathValue("code")
	g.mu.Lock()
	defer g.mu.Unlock()
	if !now().Before(g.manifestCodes[code]) {
		return nil, errNotFound
	}
	delete(g.manifestCodes, code)
	app := g.appJSON()
	app["pem"], app["webhook_secret"] = string(g.App().PrivateKeyPEM), g.webhookSecret
	app["client_id"], app["client_secret"] = fmt.Sprintf("Iv23li%014d", appID), rand.Text()
	return app, nil
}
