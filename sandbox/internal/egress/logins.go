package egress

import (
	"encoding/base64"
	"fmt"
	"regexp"
	"strings"
	"unicode"
)

// Logins holds the credentials for each registry that has some.
type Logins map[Address]Login

// Login is a user and password, or a token in place of the password.
type Login struct{ user, password string }

// GoString keeps the secret out of anything that prints a Policy.
func (l Login) GoString() string { return l.String() }

func (Login) String() string { return "[login]" }

// Passwords lists the secret of each login.
func (l Logins) Passwords() []string {
	var passwords []string
	for _, login := range l {
		passwords = append(passwords, login.password)
	}
	return passwords
}

func (l Login) header() string {
	if l.user == "" {
		return "Bearer " + l.password
	}
	return "Basic " + l.encoded()
}

func (l Login) encoded() string {
	return base64.StdEncoding.EncodeToString([]byte(l.user + ":" + l.password))
}

func (l Login) redact(text string) string {
	if l.password == "" {
		return text
	}
	return strings.NewReplacer(l.encoded(), l.String(), l.password, l.String()).Replace(text)
}

// ParseNetrc reads entries of the form "machine HOST[:PORT] [login USER]
// password SECRET". Its errors quote nothing, since any word may be a secret.
func ParseNetrc(content string) (Logins, error) {
	entries, err := netrcEntries(content)
	if err != nil {
		return nil, err
	}
	logins := Logins{}
	for _, entry := range entries {
		machine := entry.values["machine"]
		login := Login{user: entry.values["login"], password: entry.values["password"]}
		address, err := ParseAddress(machine)
		var problem string
		switch _, repeated := logins[address]; {
		case err != nil || strings.ContainsAny(machine, "/@?#"):
			problem = "the machine is not a host; write HOST or HOST:PORT"
		case repeated:
			problem = "the machine has an entry already; keep one"
		case login.password == "":
			problem = "the machine has no password; add one, or remove the entry"
		case strings.Contains(login.user, ":"):
			problem = "the login has a colon, which HTTP cannot send; use another, or a token alone"
		case strings.ContainsFunc(login.user+login.password, unicode.IsControl):
			problem = "the login or password has a control character; remove it"
		default:
			logins[address] = login
			continue
		}
		return nil, fmt.Errorf("line %d: %s", entry.line, problem)
	}
	return logins, nil
}

type netrcEntry struct {
	line   int
	values map[string]string
}

var (
	netrcWord   = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|\S+`)
	netrcEscape = regexp.MustCompile(`\\(.)`)
)

func netrcEntries(content string) ([]netrcEntry, error) {
	var entries []netrcEntry
	var key string // the keyword that awaits its value
	for i, line := range strings.Split(content, "\n") {
		for _, word := range netrcWord.FindAllString(line, -1) {
			if key == "" && strings.HasPrefix(word, "#") {
				break
			}
			switch {
			case key != "":
				entries[len(entries)-1].values[key], key = unquote(word), ""
			case word == "machine":
				entries, key = append(entries, netrcEntry{i + 1, map[string]string{}}), word
			case len(entries) > 0 && (word == "login" || word == "password" || word == "account"):
				key = word
			case word == "default":
				return nil, fmt.Errorf("line %d: a default login would go to every registry; name each with machine", i+1)
			default:
				return nil, fmt.Errorf(`line %d: a word is out of place; write "machine HOST login USER password SECRET", `+
					"with double quotes around a value that has spaces", i+1)
			}
		}
	}
	if key != "" {
		return nil, fmt.Errorf("the last %s has no value; add one", key)
	}
	return entries, nil
}

func unquote(word string) string {
	if len(word) < 2 || word[0] != '"' || word[len(word)-1] != '"' {
		return word
	}
	return netrcEscape.ReplaceAllString(word[1:len(word)-1], "$1")
}
