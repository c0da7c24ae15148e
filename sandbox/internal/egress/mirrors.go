package egress

import (
	"errors"
	"fmt"
	"strings"
)

// ParseMirrors reads entries of the form "npm=URL", "pypi=URL" or "go=URL". The result has no other registry.
func ParseMirrors(entries []string) (Clients, error) {
	urls := map[string]string{}
	for i, entry := range entries {
		// The error gives the position, since the entry may hold a password.
		if err := addMirror(urls, entry); err != nil {
			return Clients{}, fmt.Errorf("cannot use mirror %d of REFEREE_MIRRORS: %w", i+1, err)
		}
	}
	return Clients{npm: urls["npm"], pypi: urls["pypi"], goProxies: strings.Fields(urls["go"])}, nil
}

func addMirror(urls map[string]string, entry string) error {
	kind, text, _ := strings.Cut(entry, "=")
	kind, text = strings.TrimSpace(kind), strings.TrimSpace(text)
	_, rest, _ := strings.Cut(text, "://")
	authority, _, _ := strings.Cut(rest, "/")
	switch u := parseURL(text); {
	case kind != "npm" && kind != "pypi" && kind != "go":
		return errors.New("it is of no known kind; write npm=URL, pypi=URL or go=URL")
	case urls[kind] != "":
		return fmt.Errorf("it is a second %s mirror; keep one", kind)
	case strings.Contains(authority, "@") || strings.ContainsAny(text, "?#"):
		return fmt.Errorf("the %s URL has a login, query or fragment, which the sandbox would see; "+
			"remove it, and put logins in the file that REFEREE_REGISTRY_CREDENTIALS names", kind)
	case u == nil || strings.ContainsAny(text, "*,| "):
		return fmt.Errorf("the %s URL is not valid; give one http or https URL, such as %[1]s=https://mirror.example/%[1]s", kind)
	default:
		urls[kind] = u.String()
		return nil
	}
}
