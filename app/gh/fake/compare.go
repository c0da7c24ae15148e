package fake

import (
	"fmt"
	"net/http"
	"strings"
	"time"
)

const (
	maxCompareFiles   = 300
	maxCompareCommits = 250
	// maxCompareLines stands for the time after which GitHub gives up on a diff.
	maxCompareLines = 100_000
)

var errDiffTooSlow = &apiError{
	status: http.StatusUnprocessableEntity, message: "Server Error: Sorry, this diff is taking too long to generate.",
	fields:   []fieldError{{Resource: "Comparison", Field: "diff", Code: "not_available"}},
	injected: true, // It is no fault of the client's.
}

type comparisonJSON struct {
	Status          string       `json:"status"`
	AheadBy         int          `json:"ahead_by"`
	BehindBy        int          `json:"behind_by"`
	TotalCommits    int          `json:"total_commits"`
	BaseCommit      commitJSON   `json:"base_commit"`
	MergeBaseCommit commitJSON   `json:"merge_base_commit"`
	Commits         []commitJSON `json:"commits"`
	Files           []fileJSON   `json:"files"`
}

type commitJSON struct {
	SHA     string `json:"sha"`
	HTMLURL string `json:"html_url"`
	Commit  struct {
		Message   string        `json:"message"`
		Tree      objectJSON    `json:"tree"`
		Author    signatureJSON `json:"author"`
		Committer signatureJSON `json:"committer"`
	} `json:"commit"`
	// Author and Committer are null for an address that belongs to no account.
	Author    *userJSON    `json:"author"`
	Committer *userJSON    `json:"committer"`
	Parents   []objectJSON `json:"parents"`
}

type signatureJSON struct {
	personJSON
	Date time.Time `json:"date"`
}

type objectJSON struct {
	SHA string `json:"sha"`
}

func compareCommits(c *call) (reply, error) {
	history := c.repo.history
	baseRef, headRef, _ := strings.Cut(c.req.PathValue("basehead"), "...")
	base, baseFound := history.resolve(strings.TrimPrefix(baseRef, c.repo.Owner+":"))
	head, headFound := history.resolve(strings.TrimPrefix(headRef, c.repo.Owner+":"))
	if !baseFound || !headFound {
		return reply{}, errNotFound
	}
	mergeBase, related := history.mergeBase(base, head)
	if !related {
		return reply{}, refuse(http.StatusNotFound, fmt.Sprintf("No common ancestor between %s and %s.", baseRef, headRef))
	}
	ahead, err := history.commitsBetween(base, head)
	if err != nil {
		return reply{}, err
	}
	behind, err := history.commitsBetween(head, base)
	if err != nil {
		return reply{}, err
	}
	files, err := c.repo.diff(mergeBase, head, contextLines)
	if err != nil {
		return reply{}, err
	}
	lines := 0
	for _, file := range files {
		lines += file.additions + file.deletions
	}
	if lines > maxCompareLines {
		return reply{}, errDiffTooSlow
	}

	shown := lastOf(ahead, maxCompareCommits)
	if c.query("page") != "" || c.query("per_page") != "" {
		shown = paginate(c, ahead)
	}
	if positiveOr(c.query("page"), 1) > 1 {
		files = nil
	}
	commits, err := c.repo.describeCommits(append([]string{base, mergeBase}, shown...))
	if err != nil {
		return reply{}, err
	}
	return reply{http.StatusOK, comparisonJSON{
		Status:  comparisonStatus(len(ahead), len(behind)),
		AheadBy: len(ahead), BehindBy: len(behind), TotalCommits: len(ahead),
		BaseCommit: commits[base], MergeBaseCommit: commits[mergeBase],
		Commits: convert(shown, func(sha string) commitJSON { return commits[sha] }),
		Files:   convert(firstOf(files, maxCompareFiles), fileDiff.json),
	}}, nil
}

func comparisonStatus(ahead, behind int) string {
	switch {
	case ahead > 0 && behind > 0:
		return "diverged"
	case ahead > 0:
		return "ahead"
	case behind > 0:
		return "behind"
	}
	return "identical"
}

// describeCommits returns the commits by SHA.
func (r *Repo) describeCommits(shas []string) (map[string]commitJSON, error) {
	if unread := filter(shas, func(sha string) bool { return r.described[sha].SHA == "" }); len(unread) > 0 {
		if err := r.readCommits(unread); err != nil {
			return nil, err
		}
	}
	commits := make(map[string]commitJSON, len(shas))
	for _, sha := range shas {
		commits[sha] = r.described[sha]
	}
	return commits, nil
}

func (r *Repo) readCommits(shas []string) error {
	const format, fieldCount = "--format=%H%n%T%n%P%n%an%n%ae%n%at%n%cn%n%ce%n%ct%n%B", 10
	out, err := r.git.run(append([]string{"log", "-z", "--no-walk", format}, shas...)...)
	if err != nil {
		return err
	}
	for record := range strings.SplitSeq(strings.TrimSuffix(out, "\x00"), "\x00") {
		fields := strings.SplitN(record, "\n", fieldCount)
		if len(fields) != fieldCount {
			return fmt.Errorf("git log printed %q", record)
		}
		commit := commitJSON{SHA: fields[0], HTMLURL: r.webURL("/commit/%s", fields[0])}
		commit.Commit.Tree.SHA = fields[1]
		commit.Parents = convert(strings.Fields(fields[2]), func(sha string) objectJSON { return objectJSON{sha} })
		commit.Commit.Author, commit.Author = r.github.signature(fields[3], fields[4], fields[5])
		commit.Commit.Committer, commit.Committer = r.github.signature(fields[6], fields[7], fields[8])
		commit.Commit.Message = strings.TrimRight(fields[9], "\n")
		r.described[commit.SHA] = commit
	}
	return nil
}

// signature also finds the account, which GitHub does by the address alone.
func (g *GitHub) signature(name, email, unixTime string) (signatureJSON, *userJSON) {
	signed := signatureJSON{personJSON{name, email}, time.Unix(int64(positiveOr(unixTime, 0)), 0).UTC()}
	if login, known := strings.CutSuffix(email, emailDomain); known {
		return signed, new(g.userJSON(login))
	}
	return signed, nil
}
