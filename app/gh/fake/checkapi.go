package fake

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
)

// checkRunJSON always has an empty pull_requests, which is all that a fork's runs get.
func (r *Repo) checkRunJSON(run *checkRun) object {
	app := r.github.appJSON()
	if run.appID != appID {
		app = object{"id": run.appID, "slug": scanningAppSlug}
	}
	return object{
		"id": run.ID, "name": run.Name, "head_sha": run.HeadSHA, "external_id": run.ExternalID, "details_url": orNull(run.DetailsURL),
		"status": run.Status, "conclusion": orNull(run.Conclusion), "started_at": run.startedAt, "completed_at": orNull(run.completedAt),
		"output":      object{"title": orNull(run.Title), "summary": orNull(run.Summary), "text": orNull(run.Text), "annotations_count": len(run.Annotations)},
		"check_suite": object{"id": run.suiteID}, "app": app, "pull_requests": []object{},
	}
}

func createCheckRun(c *call) (any, error) {
	asked, err := readCheckRequest(c)
	switch {
	case err != nil:
		return nil, err
	case asked.Name == nil:
		return nil, notSupplied("name")
	case asked.HeadSHA == nil:
		return nil, notSupplied("head_sha")
	case !c.repo.history.hasCommit(*asked.HeadSHA):
		return nil, noCommit(*asked.HeadSHA)
	}
	run := c.repo.addRun(appID, *asked.HeadSHA)
	asked.applyTo(run)
	c.repo.echo("created", run)
	return c.repo.runChanged(run, asked), nil
}

func updateCheckRun(c *call) (any, error) {
	run := c.repo.findRun(c.pathID())
	asked, err := readCheckRequest(c)
	switch {
	case run == nil:
		return nil, errNotFound
	case run.appID != appID:
		return nil, refuse(http.StatusForbidden, fmt.Sprintf("Invalid app_id `%d` - check run can only be modified by the GitHub App that created it.", appID))
	case err != nil:
		return nil, err
	}
	asked.applyTo(run)
	return c.repo.runChanged(run, asked), nil
}

// runChanged tells the App and those who wait, and gives the answer.
func (r *Repo) runChanged(run *checkRun, asked checkRequest) object {
	if asked.Conclusion != nil {
		r.echo("completed", run)
	}
	close(r.checksChanged)
	r.checksChanged = make(chan struct{})
	return r.checkRunJSON(run)
}

func getCheckRun(c *call) (any, error) {
	run := c.repo.findRun(c.pathID())
	if run == nil {
		return nil, errNotFound
	}
	return c.repo.checkRunJSON(run), nil
}

// listCheckRuns answers newest first.
func listCheckRuns(c *call) (any, error) {
	ref, name, scope := c.req.PathValue("ref"), c.query("check_name"), cmp.Or(c.query("filter"), "latest")
	sha, found := c.repo.history.resolve(ref)
	switch {
	case !found:
		return nil, noCommit(ref)
	case scope != "latest" && scope != "all":
		return nil, notAMember(scope, "latest", "all")
	}
	var runs []*checkRun
	for _, run := range slices.Backward(c.repo.checkRuns) {
		supersedes := func(newer *checkRun) bool { return newer.appID == run.appID && newer.Name == run.Name }
		if run.HeadSHA == sha && (name == "" || run.Name == name) && (scope == "all" || !slices.ContainsFunc(runs, supersedes)) {
			runs = append(runs, run)
		}
	}
	return object{"total_count": len(runs), "check_runs": convert(paginate(c, runs), c.repo.checkRunJSON)}, nil
}
