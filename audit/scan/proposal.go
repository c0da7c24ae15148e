package scan

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/recipe"
)

// Detect finds the servers in dir and their recipes, running nothing. Its result is good only for
// Config, and for the failures of servers that have no recipe.
func Detect(dir string) (*Result, error) {
	detected, err := recipe.Find(dir, nil)
	servers := make([]audit.Server, len(detected))
	for i, server := range detected {
		servers[i] = audit.Server{Name: server.Name, Recipe: &server.Recipe}
		if server.Unsupported != "" {
			servers[i].Failure = &audit.Failure{Stage: audit.StageDetect, Message: server.Unsupported}
		}
	}
	return &Result{Report: audit.Report{Servers: servers}}, err
}

// Config gives a config file with the recipes that this audit of a checkout ended up with.
func (r *Result) Config() string { return configFor(r.Report.Servers) }

// configFor lists every server, since a config that names one turns the detection of all off.
func configFor(servers []audit.Server) string {
	var file strings.Builder
	for _, server := range servers {
		how := server.Recipe
		if how == nil {
			continue
		}
		if server.Failure != nil {
			fmt.Fprintf(&file, "  # This one failed at the %s stage, and blocks pull requests until it is corrected.\n", server.Failure.Stage)
		}
		fmt.Fprintf(&file, "  - name: %s\n", yamlValue(server.Name))
		for _, key := range []struct {
			name, value string
			wanted      bool
		}{
			{"path", how.Path, how.Path != "."},
			{"runtime", how.Runtime, how.Runtime != "" && how.Dockerfile == ""},
			{"dockerfile", how.Dockerfile, how.Dockerfile != ""},
			{"install", how.Install, how.Dockerfile == ""},
			{"build", how.Build, how.Dockerfile == ""},
			{"start", how.Start, how.Dockerfile == "" || how.Start != ""},
			{"url", how.URL, how.URL != ""},
		} {
			if key.wanted {
				fmt.Fprintf(&file, "    %s: %s\n", key.name, yamlValue(key.value))
			}
		}
		for i, pair := range slices.Concat(how.Env, placeholders(how.Placeholders)) {
			if i == 0 {
				file.WriteString("    env:\n")
			}
			name, value, _ := strings.Cut(pair, "=")
			fmt.Fprintf(&file, "      %s: %s\n", yamlValue(name), yamlValue(value))
		}
	}
	if file.Len() == 0 {
		return ""
	}
	return "servers:\n" + file.String()
}

// plainScalar is what YAML reads back as it stands.
var plainScalar = regexp.MustCompile(`^[A-Za-z_/]([\w ./@=&|$()+-]|:[\w/])*[\w./)]$`)

func yamlValue(value string) string {
	if plainScalar.MatchString(value) && !strings.EqualFold(value, "null") {
		return value
	}
	return strconv.Quote(strings.ToValidUTF8(value, "\uFFFD"))
}
