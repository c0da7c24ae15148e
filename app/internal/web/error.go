package web

import (
	"embed"
	"net/http"
)

//go:embed error.html
var errorFiles embed.FS

type problem struct {
	Status        int
	Title, Advice string
}

var errorPage = MustParse[problem](errorFiles, nil, "error.html")

// Error sends a page that says what went wrong, and what to do about it.
func Error(w http.ResponseWriter, r *http.Request, status int, title, advice string) {
	if err := errorPage.Render(w, r, Page{Title: title, Status: status}, problem{status, title, advice}); err != nil {
		http.Error(w, title, status)
	}
}

// NotFound is the one answer for what never was, what is gone and what is private.
func NotFound(w http.ResponseWriter, r *http.Request) {
	Error(w, r, http.StatusNotFound, "There is no such page",
		"The link may be incomplete, or its run may have expired. Re-run the check on GitHub to get a new one.")
}
