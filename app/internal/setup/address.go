package setup

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"path"
	"strconv"
	"strings"
)

// cleanPublicURL checks a public URL, and gives it without a trailing slash. An empty one stays empty.
// Its errors do not quote it, since it may hold a password.
func cleanPublicURL(given string) (string, error) {
	if given = strings.TrimSpace(given); given == "" {
		return "", nil
	}
	address, err := url.Parse(strings.TrimRight(given, "/"))
	switch {
	case err != nil || address.Scheme != "https" && address.Scheme != "http" || address.Hostname() == "" || !validPort(address):
		return "", errors.New("the public URL must be a whole address, such as https://referee.example.com or https://example.com/referee")
	case address.User != nil || strings.ContainsAny(given, "?#"):
		return "", errors.New("the public URL cannot have a login, a query or a fragment")
	case address.Path != "" && address.Path != path.Clean(address.Path):
		return "", errors.New("the path of the public URL cannot have an empty part, . or .. in it")
	case strings.HasSuffix(address.Path, WebhookPath):
		return "", errors.New("the public URL is the root of the App, so leave out " + WebhookPath)
	}
	return address.String(), nil
}

func validPort(address *url.URL) bool {
	port, err := strconv.ParseUint(address.Port(), 10, 16)
	return address.Port() == "" || err == nil && port > 0
}

// browserRoot is the App's root as the browser that sent the form sees it, which may be through a
// tunnel or a proxy. GitHub must send it back there, where its cookie counts.
func browserRoot(r *http.Request, publicURL *url.URL) string {
	if from, err := url.Parse(r.Referer()); err == nil && strings.HasSuffix(from.Path, Path) {
		from.RawQuery = ""
		if root, err := cleanPublicURL(strings.TrimSuffix(from.String(), Path)); err == nil && root != "" {
			return root
		}
	}
	if strings.EqualFold(r.Host, publicURL.Host) || r.Header.Get("X-Forwarded-For")+r.Header.Get("X-Forwarded-Host") != "" {
		return publicURL.String()
	}
	return "http://" + r.Host
}

// proxiedRoot is the address of the HTTPS proxy that a request came through, if it says so.
func proxiedRoot(r *http.Request) string {
	if !strings.EqualFold(r.Header.Get("X-Forwarded-Proto"), "https") {
		return ""
	}
	return "https://" + cmp.Or(r.Header.Get("X-Forwarded-Host"), r.Host)
}
