package fake

import (
	"fmt"
	"net/http"
	"strings"
)

// maxCompareLines stands for the time after which GitHub gives up on a diff.
const maxCompareLines = 100_000

var errDiffTooSlow = &apiError{
	status: http.StatusUnprocessableEntity, message: "Server Error: Sorry, this diff is taking too long to generate.",
	fields:   []fieldError{{Resource: "Comparison", Field: "diff", Code: "not_available"}},
	injected: true, // It is no fault of the client's.
}

// comparisonJSON has all that the App reads of a comparison.
type comparisonJSON struct {
	MergeBaseCommit commitJSON `json:"merge_base_commit"`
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
	return reply{http.StatusOK, comparisonJSON{commitJSON{SHA: mergeBase}}}, nil
}
