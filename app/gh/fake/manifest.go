package fake

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/netip"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"time"
)

const (
	manifestCodeLifetime = time.Hour
	maxCallbackURLs      = 10
	maxAppNameBytes      = 34
)

type manifest struct {
	Name string `json:"name"`
	URL  string `json:"url"`
	Hook *struct {
		URL    string `json:"url"`
		Active *bool  `json:"active"`
	} `json:"hook_attributes"`
	RedirectURL  string            `json:"redirect_url"`
	CallbackURLs []string          `json:"callback_urls"`
	SetupURL     string            `json:"setup_url"`
	Public       bool              `json:"public"`
	Events       []string          `json:"default_events"`
	Permissions  map[string]Access `json:"default_permissions"`

	// These are allowed, and have no effect here.
	Description    string `json:"description"`
	SetupOnUpdate  bool   `json:"setup_on_update"`
	OAuthOnInstall bool   `json:"request_oauth_on_install"`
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
		name: m.Name, setupURL: m.SetupURL, public: m.Public,
		events: append([]string{}, m.Events...), permissions: Permissions{Metadata: Read},
	}
	if m.Hook != nil {
		app.hookURL, app.hookOff = m.Hook.URL, m.Hook.Active != nil && !*m.Hook.Active
	}
	switch {
	case !isWebURL(m.URL):
		err = errors.New(`"url" wasn't supplied, or is not a URL`)
	case !isWebURL(m.RedirectURL):
		err = errors.New(`"redirect_url" wasn't supplied, or is not a URL`)
	case m.SetupURL != "" && !isWebURL(m.SetupURL):
		err = errors.New(`"setup_url" is not a URL`)
	case len(m.CallbackURLs) > maxCallbackURLs:
		err = fmt.Errorf(`"callback_urls" has more than %d items`, maxCallbackURLs)
	case (m.Hook != nil || len(m.Events) > 0) && !isWebURL(app.hookURL):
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
	if owner == "" {
		g.AddUser(maintainer)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.registration.Store(&app)
	if isLoopback(app.hookURL) {
		g.webhookURL = app.hookURL
	}
	code = strings.ToLower(rand.Text())
	g.manifestCodes[code] = now().Add(manifestCodeLifetime)
	return code, nil
}

type conversionJSON struct {
	appJSON
	PEM           string `json:"pem"`
	WebhookSecret string `json:"webhook_secret"`
	ClientID      string `json:"client_id"`
	ClientSecret  string `json:"client_secret"`
}

// convertManifest takes no credentials, and each code once.
func convertManifest(c *call) (reply, error) {
	g, code := c.github, c.req.PathValue("code")
	g.mu.Lock()
	defer g.mu.Unlock()
	if !now().Before(g.manifestCodes[code]) {
		return reply{}, errNotFound
	}
	delete(g.manifestCodes, code)
	app := g.App()
	return reply{http.StatusCreated, conversionJSON{
		g.appJSON(), string(app.PrivateKeyPEM), app.WebhookSecret, fmt.Sprintf("Iv23li%014d", appID), rand.Text(),
	}}, nil
}
