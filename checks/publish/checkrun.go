package publish

import (
	"cmp"
	"context"
	"time"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/checks"
	"github.com/mcp-referee/mcp-referee/checks/ghapi"
)

const annotationsPerRequest = 50

// OpenCheck starts a check run, which blocks the merge until Publish completes it.
func (p Publisher) OpenCheck(ctx context.Context, externalID string) (int64, error) {
	run, _, err := p.Client.Checks.CreateCheckRun(ctx, p.Owner, p.Repo, github.CreateCheckRunOptions{
		Name: checks.Name, HeadSHA: p.Commit, ExternalID: &externalID, DetailsURL: p.detailsURL(),
		Status: new("in_progress"), StartedAt: &github.Timestamp{Time: time.Now().UTC().Truncate(time.Second)},
		Output: &github.CheckRunOutput{Title: new("Auditing"), Summary: new("The server is built and started in a sandbox as soon as a worker is free.")},
	})
	return run.GetID(), err
}

func (p Publisher) detailsURL() *string {
	if p.PageURL == "" {
		return nil
	}
	return &p.PageURL
}

// FindCheck gives the id of the check run that an earlier OpenCheck made, or 0 if there is none.
func (p Publisher) FindCheck(ctx context.Context, externalID string) (int64, error) {
	return p.findCheck(ctx, checks.Name, externalID)
}

// findCheck takes any of the App's check runs of that name if externalID is empty.
func (p Publisher) findCheck(ctx context.Context, name, externalID string) (int64, error) {
	runs, err := ghapi.AllPages(func(options github.ListOptions) ([]*github.CheckRun, *github.Response, error) {
		list, response, err := p.Client.Checks.ListCheckRunsForRef(ctx, p.Owner, p.Repo, p.Commit,
			&github.ListCheckRunsOptions{CheckName: &name, Filter: new("all"), ListOptions: options})
		return cmp.Or(list, &github.ListCheckRunsResults{}).CheckRuns, response, err
	})
	for _, run := range runs {
		if (externalID == "" || run.GetExternalID() == externalID) && run.GetApp().GetSlug()+"[bot]" == p.Bot {
			return run.GetID(), nil
		}
	}
	return 0, err
}

// HasReinstall reports whether the commit has the check of a fresh install.
func (p Publisher) HasReinstall(ctx context.Context) (bool, error) {
	id, err := p.findCheck(ctx, checks.ReinstallName, "")
	return id != 0, err
}

// PostReinstall posts the completed check of a fresh install, unless the one with this externalID is there.
func (p Publisher) PostReinstall(ctx context.Context, externalID string, plan checks.Plan) error {
	if id, err := p.findCheck(ctx, checks.ReinstallName, externalID); err != nil || id != 0 {
		return err
	}
	options := github.CreateCheckRunOptions{
		Name: checks.ReinstallName, HeadSHA: p.Commit, ExternalID: &externalID, Status: new("completed"), Conclusion: &plan.Conclusion,
		Output: &github.CheckRunOutput{
			Title: &plan.Title, Summary: &plan.Summary, Annotations: toAPI(plan.Annotations[:min(len(plan.Annotations), annotationsPerRequest)]),
		},
	}
	_, _, err := p.Client.Checks.CreateCheckRun(ctx, p.Owner, p.Repo, options)
	if refusal(err) != 0 && len(plan.Annotations) > 0 {
		options.Output.Annotations = nil
		_, _, err = p.Client.Checks.CreateCheckRun(ctx, p.Owner, p.Repo, options)
	}
	return err
}

func (p Publisher) checkRun(ctx context.Context, id int64) (*github.CheckRun, error) {
	if p.Memory != nil {
		return cmp.Or(p.Memory.check, &github.CheckRun{}), nil
	}
	run, _, err := p.Client.Checks.GetCheckRun(ctx, p.Owner, p.Repo, id)
	return run, err
}

// completeCheck sends the annotations that the run still lacks, since GitHub appends them, and
// the conclusion with the last batch. It gives the notes that the summary ends up with.
func (p Publisher) completeCheck(ctx context.Context, id int64, plan checks.Plan, notes []string) ([]string, error) {
	run, err := p.checkRun(ctx, id)
	if err != nil {
		return nil, err
	}
	pending := plan.Annotations[min(run.GetOutput().GetAnnotationsCount(), len(plan.Annotations)):]
	for {
		batch := pending[:min(len(pending), annotationsPerRequest)]
		pending = pending[len(batch):]
		summary := checks.WithNotes(plan.Summary, notes)
		update := github.UpdateCheckRunOptions{
			Name: checks.Name, DetailsURL: p.detailsURL(),
			Output: &github.CheckRunOutput{Title: &plan.Title, Summary: &summary, Annotations: toAPI(batch)},
		}
		if plan.SuggestionsAsPatch != "" {
			update.Output.Text = &plan.SuggestionsAsPatch
		}
		if len(pending) == 0 {
			update.Actions = buttons(plan.Acceptable)
			// Concluding again would make this the commit's last check to end, ahead of a newer one that blocks.
			if run.GetConclusion() != plan.Conclusion {
				update.Status, update.Conclusion = new("completed"), &plan.Conclusion
			}
		}
		updated, _, err := p.Client.Checks.UpdateCheckRun(ctx, p.Owner, p.Repo, id, update)
		if err == nil {
			p.memory().check = updated
		}
		if refusal(err) != 0 && len(batch) > 0 {
			pending, notes = nil, append(notes, "GitHub refused some annotations. The verdict stands.")
			continue
		}
		if err == nil && len(pending) == 0 && plan.Acceptable {
			err = p.saveSummary(summary)
		}
		if err != nil || len(pending) == 0 {
			return notes, err
		}
	}
}

func buttons(acceptable bool) []*github.CheckRunAction {
	if !acceptable {
		return nil
	}
	return []*github.CheckRunAction{{Identifier: checks.AcceptAction, Label: "Accept", Description: "Let this commit merge as it is"}}
}

// CancelCheck ends a check run without a verdict, unless it has one. It goes on blocking.
func (p Publisher) CancelCheck(ctx context.Context, id int64) error {
	run, _, err := p.Client.Checks.GetCheckRun(ctx, p.Owner, p.Repo, id)
	if err != nil || run.GetStatus() == "completed" {
		return err
	}
	_, _, err = p.Client.Checks.UpdateCheckRun(ctx, p.Owner, p.Repo, id, github.UpdateCheckRunOptions{
		Name: checks.Name, Status: new("completed"), Conclusion: new("cancelled"),
		Output: &github.CheckRunOutput{Title: new("Cancelled"), Summary: new("A later audit has taken this one's place, or what it was for is closed.")},
	})
	return err
}

func (p Publisher) saveSummary(summary string) error {
	if p.SaveSummary == nil {
		return nil
	}
	return p.SaveSummary(summary)
}

// Decline says above a blocked check's summary why its Accept button did nothing. reason is Markdown.
// summary is the one last saved. If there is none, the check's own is saved first, so that reasons never pile up.
func (p Publisher) Decline(ctx context.Context, id int64, summary, reason string) error {
	run, _, err := p.Client.Checks.GetCheckRun(ctx, p.Owner, p.Repo, id)
	if err == nil && summary == "" {
		summary = run.GetOutput().GetSummary()
		err = p.saveSummary(summary)
	}
	if err != nil {
		return err
	}
	_, _, err = p.Client.Checks.UpdateCheckRun(ctx, p.Owner, p.Repo, id, github.UpdateCheckRunOptions{
		Name: checks.Name, Actions: buttons(true),
		Output: &github.CheckRunOutput{Title: run.GetOutput().Title, Text: run.GetOutput().Text, Summary: new("> **Not accepted:** " + reason + "\n\n" + summary)},
	})
	if refusal(err) != 0 {
		return nil // A summary that is full has no room for the reason.
	}
	return err
}

func toAPI(annotations []checks.Annotation) []*github.CheckRunAnnotation {
	converted := make([]*github.CheckRunAnnotation, len(annotations))
	for i, a := range annotations {
		converted[i] = &github.CheckRunAnnotation{
			Path: &a.Path, StartLine: &a.Line, EndLine: &a.Line, AnnotationLevel: &a.Level, Title: &a.Title, Message: &a.Message,
		}
	}
	return converted
}
