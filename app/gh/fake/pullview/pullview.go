// Package pullview shows a pull request as the local GitHub holds it.
package pullview

import (
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/app/internal/web"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

//go:embed *.html
var templates embed.FS

var (
	pullPage = web.MustParse[view](templates, template.FuncMap{"markdown": markdown, "visible": text.Verbatim, "tone": toneOf}, "pull.html")
	filePage = web.MustParse[file](templates, nil, "file.html")
)

type view struct {
	Repo     string
	Number   int
	Title    string
	Checks   []fake.CheckRun
	Comments []fake.Comment
	Reviews  []fake.Review
	Files    []file
	// Unplaced annotations are on lines that the diff does not show.
	Unplaced []fake.Annotation
}

// Route adds the pages of the pull request and of the repository's files, under GitHub's paths, and
// gives the former's. Their stylesheet is the App's, which must be reachable at the same root.
func Route(routes *http.ServeMux, repo *fake.Repo, pull *fake.Pull, title string) (pullPath string) {
	repoPath := "/" + repo.Owner + "/" + repo.Name
	pullPath = fmt.Sprint(repoPath, "/pull/", pull.Number)
	routes.HandleFunc("GET "+pullPath, func(w http.ResponseWriter, r *http.Request) {
		shown, err := newView(repo, pull, title)
		if err == nil {
			err = pullPage.Render(w, r, web.Page{Title: text.Verbatim(title), Wide: true}, shown)
		}
		if err != nil {
			web.Error(w, r, http.StatusInternalServerError, "The pull request cannot be shown", text.Verbatim(err.Error()))
		}
	})
	routes.HandleFunc("GET "+repoPath+"/blob/{commit}/{path...}", func(w http.ResponseWriter, r *http.Request) {
		shown := file{Path: text.Verbatim(r.PathValue("path"))}
		content, err := repo.ReadFile(r.PathValue("commit"), r.PathValue("path"))
		for source := range strings.Lines(text.Verbatim(string(content))) {
			shown.Lines = append(shown.Lines, line{Number: len(shown.Lines) + 1, DiffLine: web.DiffLine{Text: strings.TrimSuffix(source, "\n")}})
		}
		if err != nil || filePage.Render(w, r, web.Page{Title: shown.Path, Wide: true}, shown) != nil {
			web.Error(w, r, http.StatusNotFound, "There is no such file", "The commit does not have it.")
		}
	})
	return pullPath
}

func newView(repo *fake.Repo, pull *fake.Pull, title string) (view, error) {
	shown := view{
		Repo: repo.Owner + "/" + repo.Name, Number: pull.Number, Title: title,
		Checks: repo.CheckRuns(pull.HeadSHA()), Comments: pull.Comments(), Reviews: pull.Reviews(),
	}
	for _, check := range shown.Checks {
		shown.Unplaced = append(shown.Unplaced, check.Annotations...)
	}
	changed, err := pull.Files()
	comments := pull.ReviewComments()
	for _, one := range changed {
		f := parseFile(one)
		shown.Unplaced = slices.DeleteFunc(shown.Unplaced, f.annotate)
		for _, comment := range comments {
			f.comment(comment)
		}
		shown.Files = append(shown.Files, f)
	}
	return shown, err
}

// toneOf takes a check's conclusion or an annotation's level.
func toneOf(word string) string {
	switch word {
	case "success":
		return "good"
	case "failure":
		return "bad"
	case "warning":
		return "warn"
	case "notice":
		return "info"
	}
	return "plain"
}
