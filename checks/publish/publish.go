// Package publish makes GitHub match a plan. It is safe to repeat after a crash or after a write
// whose answer was lost: each step reads before it writes, and a SARIF upload replaces the last.
package publish

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/checks"
)

// Publisher writes about one commit. Without a Pull, it writes only the check run.
type Publisher struct {
	Client *github.Client
	// Bot is the App's login, such as mcp-referee[bot]. Anyone can paste a marker, so only
	// comments by this author count as the App's.
	Bot         string
	Owner, Repo string
	Pull        int
	Commit      string
	// Ref is the full ref that the SARIF is uploaded for. When it is empty, that is the pull request's head.
	Ref string
	// Base is the branch that the commit was judged against.
	Base string
	// PageURL, if set, is where the check's Details link leads.
	PageURL string
	// Superseded means that a later run speaks for the pull request, so this one only completes its check.
	Superseded bool
	// Confirmed means that the caller has just seen the pull request open at Commit and Base.
	Confirmed bool
	// FixesFollow means that Suggest will be called, so Publish leaves the earlier suggestions to it.
	FixesFollow bool
	// Memory is optional.
	Memory *Memory
}

// Publish posts the comment, the review and the SARIF, and completes the check run. The check is
// completed whatever becomes of the rest; an error means that a repeat may get further.
func (p Publisher) Publish(ctx context.Context, checkRunID int64, plan checks.Plan) error {
	return p.PublishAndTell(ctx, checkRunID, plan, func() {})
}

// PublishAndTell is Publish, and calls completed once the check run is. Code scanning may keep it
// for half a minute more.
func (p Publisher) PublishAndTell(ctx context.Context, checkRunID int64, plan checks.Plan, completed func()) error {
	var result results
	current, err := p.IsCurrent(ctx)
	result.settle("a look at the pull request", err)
	var uploads []string
	if current {
		result.settle("the summary comment", p.comment(ctx, plan))
		if !p.FixesFollow {
			result.settle("the suggested changes", p.review(ctx, plan))
		}
		uploads, err = p.uploadSARIF(ctx, plan.SARIF)
		switch {
		case refusal(err) != http.StatusForbidden:
			result.settle("the SARIF upload", err)
		case strings.Contains(err.Error(), "not accessible by integration"):
			result.notes = append(result.notes, "The App lacks the permission for code scanning alerts, so no SARIF was uploaded. Grant it, or set `code-scanning: off`.")
		default:
			result.notes = append(result.notes, "Code scanning is not enabled here, so no SARIF was uploaded. `code-scanning: off` hides this line.")
		}
	}
	if err := p.completeCheck(ctx, checkRunID, plan, result.notes); err != nil {
		return fmt.Errorf("completing the check run: %w", err)
	}
	completed()

	// Code scanning takes its time, and the verdict does not wait for it.
	if rejections := p.awaitSARIF(ctx, uploads); len(rejections) > 0 {
		result.faults = append(result.faults, p.completeCheck(ctx, checkRunID, plan, append(result.notes, rejections...)))
	}
	return errors.Join(result.faults...)
}

// Baseline uploads only the SARIF, for Ref. It gives what a check would have noted.
func (p Publisher) Baseline(ctx context.Context, plan checks.Plan) (notes []string, err error) {
	var result results
	uploads, err := p.uploadSARIF(ctx, plan.SARIF)
	result.settle("the SARIF upload", err)
	rejections := p.awaitSARIF(ctx, uploads)
	if err == nil && len(rejections) == 0 {
		result.settle("the alerts of former servers", p.closeFormerAlerts(ctx, plan))
	}
	return append(result.notes, rejections...), errors.Join(result.faults...)
}

// results is what came of the steps that the check does not depend on.
type results struct {
	notes  []string
	faults []error
}

// settle tells the reader of a refusal, which would only be repeated, and keeps any other error for a retry.
func (r *results) settle(what string, err error) {
	if status := refusal(err); status != 0 {
		if note := fmt.Sprintf("GitHub refused %s (status %d). The verdict stands.", what, status); !slices.Contains(r.notes, note) {
			r.notes = append(r.notes, note)
		}
	} else if err != nil {
		r.faults = append(r.faults, fmt.Errorf("publishing %s: %w", what, err))
	}
}

// IsCurrent keeps the run for an older commit or base from overwriting what a newer one says.
func (p Publisher) IsCurrent(ctx context.Context) (bool, error) {
	if p.Superseded || p.Pull == 0 {
		return false, nil
	}
	if p.Confirmed {
		return true, nil
	}
	pull, _, err := p.Client.PullRequests.Get(ctx, p.Owner, p.Repo, p.Pull)
	return err == nil && pull.GetHead().GetSHA() == p.Commit && pull.GetBase().GetRef() == p.Base && pull.GetState() == "open", err
}

// refusal gives the status of an answer that says no for good, and 0 for any other error.
func refusal(err error) int {
	answer, ok := errors.AsType[*github.ErrorResponse](err)
	if !ok || answer.Response == nil {
		return 0
	}
	status, words := answer.Response.StatusCode, strings.ToLower(answer.Error())
	throttled := status == http.StatusTooManyRequests || strings.Contains(words, "rate limit") || strings.Contains(words, "too quickly")
	if status < 400 || status >= 500 || status == http.StatusUnauthorized || throttled {
		return 0
	}
	return status
}

// everyPage gathers a list from all of its pages.
func everyPage[T any](fetch func(github.ListOptions) ([]T, *github.Response, error)) ([]T, error) {
	var all []T
	for options := (github.ListOptions{PerPage: 100}); ; {
		page, response, err := fetch(options)
		if err != nil {
			return nil, err
		}
		if all = append(all, page...); response.NextPage == 0 {
			return all, nil
		}
		options.Page = response.NextPage
	}
}

// Diff reads which lines of the pull request can take a suggestion.
func (p Publisher) Diff(ctx context.Context) (checks.Diff, error) {
	var diff checks.Diff
	files, err := everyPage(func(options github.ListOptions) ([]*github.CommitFile, *github.Response, error) {
		return p.Client.PullRequests.ListFiles(ctx, p.Owner, p.Repo, p.Pull, &options)
	})
	for _, file := range files {
		diff.Add(file.GetFilename(), file.GetPatch())
	}
	if refusal(err) != 0 {
		return diff, nil // A diff too large for GitHub costs the suggestions their lines, and no more.
	}
	return diff, err
}
