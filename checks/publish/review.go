package publish

import (
	"cmp"
	"context"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/checks"
)

const untriedReview = "Suggested changes for findings that this pull request adds. They have not been built or run; the next push is audited again."

var fixesMarker = regexp.MustCompile(`^<!-- mcp-referee:fixes ([0-9a-f ]+) -->`)

func markFixes(fingerprints []string) string {
	return "<!-- mcp-referee:fixes " + strings.Join(fingerprints, " ") + " -->\n"
}

// review posts, as one review, the suggestions whose findings have had none.
func (p Publisher) review(ctx context.Context, plan checks.Plan) error {
	if len(plan.Suggestions) == 0 {
		return nil
	}
	said, err := p.alreadySuggested(ctx)
	if err != nil {
		return err
	}
	request := &github.PullRequestReviewRequest{CommitID: &p.Commit, Event: new("COMMENT"), Body: new(cmp.Or(plan.Review, untriedReview))}
	var fingerprints []string
	for _, s := range plan.Suggestions {
		if !slices.ContainsFunc(s.Fingerprints, func(fingerprint string) bool { return !said[fingerprint] }) {
			continue
		}
		comment := &github.DraftReviewComment{Path: &s.Path, Line: &s.Line, Side: new("RIGHT"), Body: new(markFixes(s.Fingerprints) + s.Body)}
		if s.StartLine < s.Line {
			comment.StartLine, comment.StartSide = &s.StartLine, new("RIGHT")
		}
		request.Comments, fingerprints = append(request.Comments, comment), append(fingerprints, s.Fingerprints...)
	}
	if len(request.Comments) == 0 {
		return nil
	}
	_, _, err = p.Client.PullRequests.CreateReview(ctx, p.Owner, p.Repo, p.Pull, request)
	// One line that GitHub cannot place fails the whole review, and it does not say which.
	if refusal(err) == http.StatusUnprocessableEntity && plan.SuggestionsAsPatch != "" {
		request.Comments, request.Body = nil, new(markFixes(fingerprints)+plan.SuggestionsAsPatch)
		_, _, err = p.Client.PullRequests.CreateReview(ctx, p.Owner, p.Repo, p.Pull, request)
	}
	return err
}

// alreadySuggested gives the fingerprints in the App's earlier reviews. It also deletes a pending
// review of the App's, which would block every later one.
func (p Publisher) alreadySuggested(ctx context.Context) (map[string]bool, error) {
	said := map[string]bool{}
	record := func(author *github.User, body string) {
		if marker := fixesMarker.FindStringSubmatch(body); marker != nil && author.GetLogin() == p.Bot {
			for fingerprint := range strings.FieldsSeq(marker[1]) {
				said[fingerprint] = true
			}
		}
	}
	reviews, err := everyPage(func(options github.ListOptions) ([]*github.PullRequestReview, *github.Response, error) {
		return p.Client.PullRequests.ListReviews(ctx, p.Owner, p.Repo, p.Pull, &options)
	})
	if err != nil || len(reviews) == 0 {
		return said, err
	}
	for _, review := range reviews {
		if review.GetState() != "PENDING" || review.GetUser().GetLogin() != p.Bot {
			record(review.GetUser(), review.GetBody())
		} else if _, _, err := p.Client.PullRequests.DeletePendingReview(ctx, p.Owner, p.Repo, p.Pull, review.GetID()); err != nil {
			return nil, err
		}
	}
	comments, err := everyPage(func(options github.ListOptions) ([]*github.PullRequestComment, *github.Response, error) {
		return p.Client.PullRequests.ListComments(ctx, p.Owner, p.Repo, p.Pull, &github.PullRequestListCommentsOptions{ListOptions: options})
	})
	for _, comment := range comments {
		record(comment.GetUser(), comment.GetBody())
	}
	return said, err
}
