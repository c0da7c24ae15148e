// Package pullview shows a pull request as the local GitHub holds it.
package pullview

import (
	"embed"
	"html/template"
	"net/http"
	"slices"

	"github.com/mcp-referee/mcp-referee/app/gh/fake"
	"github.com/mcp-referee/mcp-referee/app/internal/web"
	"github.com/mcp-referee/mcp-referee/audit/report"
)

//go:embed pull.html
var templates embed.FS

var pullPage = web.MustParse[view](templates, template.FuncMap{"markdown": markdown, "visible": report.Visible, "tone": toneOf}, "pull.html")

type view struct {
	Repo     *fake.Repo
	Number   int
	Title    string
	Checks   []fake.CheckRun
	Comments []fake.Comment
	Reviews  []fake.Review
	Files    []file
	// Unplaced annotations are on lines that the diff does not show.
	Unplaced []fake.Annotation
}

// Handler serves the page. Its stylesheet is the App's, which must be reachable at the same root.
func Handler(repo *fake.Repo, pull *fake.Pull, title string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		shown, err := look(repo, pull, title)
		if err == nil {
			err = pullPage.Render(w, r, web.Page{Title: report.Visible(title), Wide: true}, shown)
		}
		if err != nil {
			web.Error(w, r, http.StatusInternalServerError, "The pull request cannot be shown", report.Visible(err.Error()))
		}
	})
}

func look(repo *fake.Repo, pull *fake.Pull, title string) (view, error) {
	shown := view{Repo: repo, Number: pull.Number, Title: title, Checks: repo.CheckRuns(pull.HeadSHA()), Comments: pull.Comments(), Reviews: pull.Reviews()}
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
