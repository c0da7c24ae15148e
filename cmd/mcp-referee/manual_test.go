package main

import (
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/alecthomas/kong"
)

// manual gives each page's text by its path.
func manual(t *testing.T) map[string]string {
	t.Helper()
	paths, err := filepath.Glob("../../docs/*.md")
	must(t, err)
	pages := map[string]string{}
	for _, path := range append(paths, "../../README.md") {
		pages[path] = read(t, path)
	}
	return pages
}

func TestTheManualHasEverySettingAndNoOther(t *testing.T) {
	var whole strings.Builder
	for _, page := range manual(t) {
		whole.WriteString(page)
	}
	variable := regexp.MustCompile(`REFEREE_[A-Z_]*[A-Z]\b`)
	named := variable.FindAllString(whole.String(), -1)
	known := variable.FindAllString(read(t, "../../deploy/install.sh"), -1)
	for _, command := range kong.Must(&commands{}, kong.Vars{"version": ""}).Model.Leaves(true) {
		for _, flag := range command.Flags {
			known = append(known, flag.Envs...)
			if !slices.ContainsFunc(append(flag.Envs, "--"+flag.Name), func(name string) bool { return strings.Contains(whole.String(), name) }) {
				t.Errorf("the manual lacks %s --%s %s", command.Name, flag.Name, flag.Envs)
			}
		}
	}
	for _, name := range named {
		if !slices.Contains(known, name) && !strings.HasPrefix(name, "REFEREE_TEST_") {
			t.Errorf("the manual has %s, which nothing reads", name)
		}
	}
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := manual(t)
	code, link, heading := regexp.MustCompile("(?s)```.*?```|`[^`\n]*`"), regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`), regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor := regexp.MustCompile(`[^\w -]`)
	for path, page := range pages {
		for _, match := range link.FindAllStringSubmatch(code.ReplaceAllString(page, ""), -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			_, err := os.Stat(target)
			if err != nil || match[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(pages[target], -1), func(title []string) bool {
				return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(title[1]), ""), " ", "-") == match[2]
			}) {
				t.Errorf("%s links to %s#%s, which is not there", path, match[1], match[2])
			}
		}
		if name := filepath.Base(path); name != "README.md" && !strings.Contains(pages["../../README.md"], "docs/"+name) && !strings.HasPrefix(name, "locations-") {
			t.Errorf("the README does not list %s", name)
		}
	}
}
