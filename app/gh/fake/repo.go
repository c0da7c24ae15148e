package fake

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"time"
)

const defaultBranch = "main"

var (
	ownerName = regexp.MustCompile(`^[A-Za-z0-9][A-Za-z0-9-]{0,38}$`)
	repoName  = regexp.MustCompile(`^[A-Za-z0-9._-]{1,100}$`)
)

// Repo is a private repository that the App is installed on. Its fields are read-only.
type Repo struct {
	ID    int64
	Owner string
	Name  string

	github    *GitHub
	git       gitDir
	createdAt time.Time

	mu              sync.Mutex // also guards the repository's refs and pull requests
	pulls           []*Pull
	checkRuns       []*checkRun
	checksChanged   chan struct{} // closed and replaced on each change
	codeScanningOff bool
	uploads         []*upload
	diffs           map[diffKey][]fileDiff
}

// CreateRepo makes an empty repository whose default branch is main, with code scanning on.
func (g *GitHub) CreateRepo(owner, name string) (*Repo, error) {
	if !ownerName.MatchString(owner) || !repoName.MatchString(name) || name == "." || name == ".." || strings.HasSuffix(name, ".git") {
		return nil, fmt.Errorf("create %q: not a name that GitHub allows", owner+"/"+name)
	}
	// Names are case-insensitive, and the directory is what claims one.
	dir := filepath.Join(g.options.Dir, strings.ToLower(owner+"+"+name)+".git")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, fmt.Errorf("create %s/%s: %w", owner, name, err)
	}
	repo := &Repo{
		ID: g.newID(), Owner: owner, Name: name,
		github: g, git: gitDir(dir), createdAt: now(),
		checksChanged: make(chan struct{}),
		diffs:         map[diffKey][]fileDiff{},
	}
	if _, err := repo.git.run("init", "--bare", "--template=", "--initial-branch="+defaultBranch); err != nil {
		return nil, fmt.Errorf("create %s/%s: %w", owner, name, err)
	}
	g.mu.Lock()
	defer g.mu.Unlock()
	g.repos = append(g.repos, repo)
	return repo, nil
}

// ReadFile returns a file as of rev, a branch or a commit. For a symbolic link, that is its target.
func (r *Repo) ReadFile(rev, path string) ([]byte, error) {
	content, err := r.git.output(context.Background(), nil, "cat-file", "blob", "--end-of-options", rev+":"+path)
	if err != nil {
		return nil, fmt.Errorf("read %s at %s: %w", path, rev, err)
	}
	return content, nil
}

func (g *GitHub) findRepo(owner, name string) *Repo {
	g.mu.Lock()
	defer g.mu.Unlock()
	return find(g.repos, func(r *Repo) bool { return strings.EqualFold(r.Owner, owner) && strings.EqualFold(r.Name, name) })
}

// act runs change with the repository locked, and then, unlocked, delivers its
// events: a webhook handler may call the API before it answers.
func (r *Repo) act(ctx context.Context, change func() ([]event, error)) error {
	r.mu.Lock()
	events, err := change()
	r.mu.Unlock()
	if err != nil {
		return err
	}
	for _, e := range events {
		if err := r.github.announce(ctx, e); err != nil {
			return err
		}
	}
	return nil
}

func (r *Repo) fullName() string { return r.Owner + "/" + r.Name }

func (r *Repo) apiURL(format string, args ...any) string {
	return r.github.url + apiPrefix + "/repos/" + r.fullName() + fmt.Sprintf(format, args...)
}

func (r *Repo) webURL(format string, args ...any) string {
	return r.github.url + "/" + r.fullName() + fmt.Sprintf(format, args...)
}

type repoJSON struct {
	ID            int64     `json:"id"`
	NodeID        string    `json:"node_id"`
	Name          string    `json:"name"`
	FullName      string    `json:"full_name"`
	Owner         userJSON  `json:"owner"`
	Private       bool      `json:"private"`
	Visibility    string    `json:"visibility"`
	Fork          bool      `json:"fork"`
	Archived      bool      `json:"archived"`
	DefaultBranch string    `json:"default_branch"`
	URL           string    `json:"url"`
	HTMLURL       string    `json:"html_url"`
	CloneURL      string    `json:"clone_url"`
	CreatedAt     time.Time `json:"created_at"`
}

// json reads nothing that changes, and so needs no lock.
func (r *Repo) json() repoJSON {
	return repoJSON{
		ID: r.ID, NodeID: nodeID("R", r.ID), Name: r.Name, FullName: r.fullName(),
		Owner: r.github.organizationJSON(r.Owner), Private: true, Visibility: "private", DefaultBranch: defaultBranch,
		URL: r.apiURL(""), HTMLURL: r.webURL(""), CloneURL: r.webURL(".git"), CreatedAt: r.createdAt,
	}
}

func getRepo(c *call) (reply, error) { return reply{http.StatusOK, c.repo.json()}, nil }
