package main

import (
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

const repositoryRoot = "../.."

var (
	markdownCode    = regexp.MustCompile("(?s)```.*?```|`[^`\n]*`")
	markdownFence   = regexp.MustCompile("(?s)```.*?```")
	markdownHeading = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInAnchor     = regexp.MustCompile(`[^\w -]`)
)

// resolves reports whether the file exists and, if an anchor is given, has a heading that GitHub gives that anchor.
func resolves(pages map[string]string, path, anchor string) bool {
	if _, err := os.Stat(path); err != nil {
		return false
	}
	headings := markdownHeading.FindAllStringSubmatch(markdownFence.ReplaceAllString(pages[path], ""), -1)
	return anchor == "" || slices.ContainsFunc(headings, func(heading []string) bool {
		return strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading[1]), ""), " ", "-") == anchor
	})
}

func TestTheManualsLinksLeadSomewhere(t *testing.T) {
	pages := manual(t)
	link := regexp.MustCompile(`\]\(([^):#]*)#?([^):]*)\)`)
	for path, page := range pages {
		for _, match := range link.FindAllStringSubmatch(markdownCode.ReplaceAllString(page, ""), -1) {
			target := path
			if match[1] != "" {
				target = filepath.Join(filepath.Dir(path), match[1])
			}
			if !resolves(pages, target, match[2]) {
				t.Errorf("%s links to %s#%s, which is not there", path, match[1], match[2])
			}
		}
		if name := filepath.Base(path); name != "README.md" && !strings.Contains(pages["../../README.md"], "docs/"+name) {
			t.Errorf("the README does not list %s", name)
		}
	}
}

// Messages, comments, templates, scripts and the chart name pages by their path from the repository's root.
func TestPagesNamedOutsideTheManualExist(t *testing.T) {
	pages := manual(t)
	mention := regexp.MustCompile(`\b(docs/[\w./-]+\.(?:md|json|png))(?:#([\w-]+))?`)
	mentions := 0
	must(t, filepath.WalkDir(repositoryRoot, func(path string, entry fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		if entry.IsDir() && slices.Contains([]string{".git", "dist", "docs", "testdata"}, entry.Name()) {
			return filepath.SkipDir
		}
		if !entry.Type().IsRegular() || strings.HasSuffix(path, "_test.go") {
			return nil
		}
		for _, match := range mention.FindAllStringSubmatch(read(t, path), -1) {
			mentions++
			if !resolves(pages, filepath.Join(repositoryRoot, match[1]), match[2]) {
				t.Errorf("%s names %s, which is not there", path, match[0])
			}
		}
		return nil
	}))
	if mentions == 0 {
		t.Error("no file names a page")
	}
}
