package app

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/app/internal/gh"
	"github.com/mcp-referee/mcp-referee/app/internal/queue"
	"github.com/mcp-referee/mcp-referee/app/internal/store"
	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/checks"
)

var errMalformed = errors.New("the payload is not one of GitHub's")

// events has, for each event that matters, what turns its payload into jobs.
var events = map[string]func(event) []queue.Job{
	"pull_request": event.pullRequest, "check_run": event.check, "check_suite": event.check, "merge_group": event.mergeGroup,
	"push": event.push, "repository": event.repository, "installation": event.installation, "installation_repositories": event.installation,
	"label": event.label,
}

// event is a delivery that is being read.
type event struct {
	payload
	cause store.Cause
	appID int64
}

// parseEvent gives a delivery without jobs for an event that calls for nothing.
func parseEvent(guid, name string, body []byte, appID int64) (store.Delivery, error) {
	delivery, jobsFor := store.Delivery{Event: name}, events[name]
	if jobsFor == nil {
		return delivery, nil
	}
	e := event{appID: appID}
	if err := json.Unmarshal(body, &e.payload); err != nil {
		return delivery, fmt.Errorf("%w: %w", errMalformed, err)
	}
	e.cause = store.Cause{Delivery: guid, Repo: e.Repository.in(e.Installation.ID)}
	delivery.Cause, delivery.Jobs = e.cause, jobsFor(e)
	if name == "pull_request" && e.Action == "synchronize" {
		delivery.Pull, delivery.Pusher = e.PullRequest.Number, e.Sender.Login
	}
	if len(delivery.Jobs) > 0 && e.Installation.ID == 0 {
		return delivery, fmt.Errorf("%w: it names no installation; the webhook must be the App's, not a repository's", errMalformed)
	}
	if slices.ContainsFunc(delivery.Jobs, isMalformed) {
		return delivery, fmt.Errorf("%w: it names no repository, no commit, no branch or no user", errMalformed)
	}
	return delivery, nil
}

func (e event) pullRequest() []queue.Job {
	pull := e.PullRequest
	look := store.LookJob{Cause: e.cause, Target: store.Target{Kind: store.KindPull, Pull: pull.Number, HeadSHA: pull.Head.SHA, BaseRef: pull.Base.Ref}}
	switch e.Action {
	case "opened", "synchronize":
	case "reopened", "ready_for_review":
		look.Options.Again = true
	case "closed":
		look.Gone = true
	case "edited", "labeled", "unlabeled":
		// Retargeting changes the base and so the verdict, and sends only edited.
		if e.Changes.Base == nil && !e.changesDeclaration() || pull.State == "closed" {
			return nil
		}
		var labels []string
		for _, label := range pull.Labels {
			labels = append(labels, label.Name)
		}
		look.Declaration = new(audit.FindDeclaration(labels, pull.Title, nil))
	default:
		return nil
	}
	return []queue.Job{look}
}

// changesDeclaration reports whether the event is about a label that declares, or a title that begins or ceases to.
func (e event) changesDeclaration() bool {
	if title := e.Changes.Title; title != nil {
		return audit.FindDeclaration(nil, title.From, nil) != audit.FindDeclaration(nil, e.PullRequest.Title, nil)
	}
	return audit.LabelDeclares(e.Label.Name) || e.Changes.Name != nil && audit.LabelDeclares(e.Changes.Name.From)
}

func (e event) label() []queue.Job {
	if renamed := e.Action == "edited" && e.Changes.Name != nil; (renamed || e.Action == "deleted") && e.changesDeclaration() {
		return []queue.Job{store.LabelJob{Cause: e.cause}}
	}
	return nil
}

func (e event) check() []queue.Job {
	switch check := cmp.Or(e.CheckRun, e.CheckSuite); {
	case check == nil || check.App.ID != e.appID:
	case e.Action == "rerequested" && check.Name == checks.ReinstallName:
		return []queue.Job{store.ReinstallJob{Cause: e.cause, Commit: check.HeadSHA}}
	case e.Action == "rerequested":
		return []queue.Job{store.RerunJob{Cause: e.cause, Commit: check.HeadSHA, Suite: e.CheckRun == nil}}
	case e.Action == "requested_action" && e.RequestedAction.Identifier == checks.AcceptAction:
		return []queue.Job{store.AcceptJob{Cause: e.cause, RunID: check.ExternalID, User: e.Sender.Login}}
	}
	return nil
}

func (e event) mergeGroup() []queue.Job {
	if e.Action != "checks_requested" && e.Action != "destroyed" {
		return nil
	}
	group := e.MergeGroup
	target := store.Target{
		Kind: store.KindGroup, HeadSHA: group.HeadSHA, BaseRef: strings.TrimPrefix(group.BaseRef, branchPrefix), GroupRef: group.HeadRef, GroupBaseSHA: group.BaseSHA,
	}
	target.Pull, _ = gh.ParseGroupRef(group.HeadRef)
	return []queue.Job{store.LookJob{Cause: e.cause, Target: target, Gone: e.Action == "destroyed"}}
}

const branchPrefix = "refs/heads/"

func (e event) push() []queue.Job {
	branch, isBranch := strings.CutPrefix(e.Ref, branchPrefix)
	if !isBranch || e.Deleted {
		return nil
	}
	return []queue.Job{store.LookJob{
		Cause: e.cause, Target: store.Target{Kind: store.KindBranch, HeadSHA: e.After, BaseRef: branch},
		Before: e.Before, Baseline: branch == e.Repository.DefaultBranch,
		Options: store.RunOptions{Again: e.Forced}, // A rewritten base moves the merge bases of its pull requests.
	}}
}

func (e event) repository() []queue.Job {
	switch e.Action {
	case "privatized", "publicized", "renamed", "transferred":
		return []queue.Job{store.ProfileJob{Cause: e.cause, Told: &gh.Profile{Repo: e.cause.Repo, Public: !e.Repository.Private}}}
	case "deleted":
		return []queue.Job{store.ForgetJob{Cause: e.cause}}
	}
	return nil
}

func (e event) installation() (jobs []queue.Job) {
	switch e.Action {
	case "created", "unsuspend", "new_permissions_accepted":
		return []queue.Job{store.SurveyJob{Cause: e.cause}}
	case "deleted":
		return []queue.Job{store.ForgetJob{Cause: e.cause}}
	case "added":
		survey := store.SurveyJob{Cause: e.cause}
		for _, repo := range e.Added {
			survey.Only = append(survey.Only, repo.ID)
		}
		return []queue.Job{survey}
	case "removed":
		for _, repo := range e.Removed {
			jobs = append(jobs, store.ForgetJob{Cause: store.Cause{Delivery: e.cause.Delivery, Repo: repo.in(e.Installation.ID)}})
		}
	}
	return jobs
}

var (
	commitID = regexp.MustCompile(`^[0-9a-f]{40}([0-9a-f]{24})?$`)
	// pathName is a name that cannot change the meaning of a URL.
	pathName = regexp.MustCompile(`^[\w.-]*[\w-][\w.-]*$`)
	userName = regexp.MustCompile(`^[\w.-]+(\[bot\])?$`)
)

// isMalformed keeps what is not a name or a commit out of URLs and git's arguments.
func isMalformed(job queue.Job) bool {
	named := func(repo gh.Repo) bool {
		return repo.ID != 0 && pathName.MatchString(repo.Owner) && pathName.MatchString(repo.Name)
	}
	switch job := job.(type) {
	case store.LookJob:
		target := job.Target
		// No ref has a NUL, and PostgreSQL could not hold it.
		return strings.Contains(target.BaseRef+target.GroupRef+target.GroupBaseSHA+job.Before, "\x00") ||
			!named(job.Repo) || !commitID.MatchString(target.HeadSHA) || target.BaseRef == "" || target.Kind == store.KindPull && target.Pull <= 0 ||
			target.Kind == store.KindGroup && (!commitID.MatchString(target.GroupBaseSHA) || !strings.HasPrefix(target.GroupRef, branchPrefix))
	case store.RerunJob:
		return !named(job.Repo) || !commitID.MatchString(job.Commit)
	case store.ReinstallJob:
		return !named(job.Repo) || !commitID.MatchString(job.Commit)
	case store.AcceptJob:
		return !named(job.Repo) || !userName.MatchString(job.User) || strings.Contains(job.RunID, "\x00")
	case store.ProfileJob:
		return !named(job.Repo)
	case store.LabelJob:
		return !named(job.Repo)
	case store.ForgetJob:
		return job.Repo.ID != 0 && !named(job.Repo)
	}
	return false
}
