package scan

import (
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/secret"
	"github.com/mcp-referee/mcp-referee/sandbox"
)

// This file tells the masking of the credentials that an audit is given. A config's `env` is not
// among them: it is no secret, and a pull request could hide its own text that way.

func (s Scanner) rememberForCheckout(runner *sandbox.Runner) {
	s.rememberEnv()
	for _, password := range runner.RegistryPasswords() {
		secret.RememberOwn(password)
	}
}

func (s Scanner) rememberEnv() {
	for _, pair := range s.Env {
		name, value, _ := strings.Cut(pair, "=")
		secret.Remember(name, value)
		secret.RememberIfRandom(value)
	}
}

// rememberForCommand takes in the variables that the command inherits, and its flags.
func (s Scanner) rememberForCommand(args []string) {
	s.rememberEnv()
	for _, pair := range os.Environ() {
		name, value, _ := strings.Cut(pair, "=")
		secret.Remember(name, value)
	}
	before := ""
	for _, arg := range args {
		name := ""
		if strings.HasPrefix(before, "-") && !strings.Contains(before, "=") && !strings.HasPrefix(arg, "-") {
			name = before
		}
		secret.Remember(name, arg)
		before = arg
	}
}

func rememberForURL(address *url.URL, header http.Header) {
	if password, ok := address.User.Password(); ok {
		secret.Remember("password", password)
	} else {
		secret.RememberIfRandom(address.User.Username())
	}
	for _, source := range []map[string][]string{header, address.Query()} {
		for name, values := range source {
			for _, value := range values {
				secret.Remember(name, value)
				secret.RememberIfRandom(value)
			}
		}
	}
}
