package egress

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// Mirrors holds the URLs that replace the host's registries.
type Mirrors struct{ npm, pypi, goProxy string }

// ParseMirrors reads entries of the form "npm=URL", "pypi=URL" or "go=URL".
func ParseMirrors(entries []string) (Mirrors, error) {
	var m Mirrors
	for i, entry := range entries {
		// The error gives the position, since the entry may hold a password.
		if err := m.add(entry); err != nil {
			return Mirrors{}, fmt.Errorf("cannot use mirror %d of REFEREE_MIRRORS: %w", i+1, err)
		}
	}
	return m, nil
}

func (m *Mirrors) add(entry string) error {
	kind, text, _ := strings.Cut(entry, "=")
	kind, text = strings.TrimSpace(kind), strings.TrimSpace(text)
	field := map[string]*string{"npm": &m.npm, "pypi": &m.pypi, "go": &m.goProxy}[kind]
	_, rest, _ := strings.Cut(text, "://")
	authority, _, _ := strings.Cut(rest, "/")
	switch u := parseURL(text); {
	case field == nil:
		return errors.New("it is of no known kind; write npm=URL, pypi=URL or go=URL")
	case *field != "":
		return fmt.Errorf("it is a second %s mirror; keep one", kind)
	case strings.Contains(authority, "@") || strings.ContainsAny(text, "?#"):
		return fmt.Errorf("the %s URL has a login, query or fragment, which the sandbox would see; "+
			"remove it, and put logins in the file that REFEREE_REGISTRY_CREDENTIALS names", kind)
	case u == nil || strings.ContainsAny(text, "*,| "):
		return fmt.Errorf("the %s URL is not valid; give one http or https URL, such as %[1]s=https://mirror.example/%[1]s", kind)
	default:
		*field = u.String()
		return nil
	}
}

// With returns the clients with their registries replaced by the mirrors.
func (c Clients) With(m Mirrors) Clients {
	c.npm, c.pypi = cmp.Or(m.npm, c.npm), cmp.Or(m.pypi, c.pypi)
	if m.goProxy != "" {
		c.goProxies = []string{m.goProxy}
	}
	return c
}
