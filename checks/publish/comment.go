package publish

import (
	"context"
	"net/http"
	"strings"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/checks"
)

// Markers count only at the very start of a body, where no text from a repository can stand.
const summaryMarker = "<!-- mcp-referee:summary -->\n"

// comment keeps one summary comment, edited in place.
func (p Publisher) comment(ctx context.Context, plan checks.Plan) error {
	comments, err := everyPage(func(options github.ListOptions) ([]*github.IssueComment, *github.Response, error) {
		return p.Client.Issues.ListComments(ctx, p.Owner, p.Repo, p.Pull, &github.IssueListCommentsOptions{ListOptions: options})
	})
	if err != nil {
		return err
	}
	wanted := &github.IssueComment{Body: new(summaryMarker + plan.Comment)}
	for _, comment := range comments {
		if comment.GetUser().GetLogin() != p.Bot || !strings.HasPrefix(comment.GetBody(), strings.TrimSpace(summaryMarker)) {
			continue
		}
		if strings.TrimSpace(comment.GetBody()) == strings.TrimSpace(wanted.GetBody()) {
			return nil
		}
		if _, _, err := p.Client.Issues.EditComment(ctx, p.Owner, p.Repo, comment.GetID(), wanted); refusal(err) != http.StatusNotFound {
			return err
		}
	}
	if plan.Quiet {
		return nil
	}
	_, _, err = p.Client.Issues.CreateComment(ctx, p.Owner, p.Repo, p.Pull, wanted)
	return err
}
