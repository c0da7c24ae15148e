package fake

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"
)

// checkRunJSON always has an empty pull_requests, which is all that a fork's runs get.
type checkRunJSON struct {
	ID           int64           `json:"id"`
	Name         string          `json:"name"`
	HeadSHA      string          `json:"head_sha"`
	ExternalID   string          `json:"external_id"`
	DetailsURL   *string         `json:"details_url"`
	Status       string          `json:"status"`
	Conclusion   *string         `json:"conclusion"`
	StartedAt    time.Time       `json:"started_at"`
	CompletedAt  *time.Time      `json:"completed_at"`
	Output       checkOutputJSON `json:"output"`
	CheckSuite   checkSuiteJSON  `json:"check_suite"`
	App          appJSON         `json:"app"`
	PullRequests [0]pullJSON     `json:"pull_requests"`
}

type checkOutputJSON struct {
	Title            *string `json:"title"`
	Summary          *string `json:"summary"`
	Text             *string `json:"text"`
	AnnotationsCount int     `json:"annotations_count"`
}

type checkSuiteJSON struct {
	ID           int64       `json:"id"`
	HeadSHA      string      `json:"head_sha"`
	HeadBranch   *string     `json:"head_branch"`
	Status       string      `json:"status,omitempty"` // in webhooks only
	App          appJSON     `json:"app"`
	PullRequests [0]pullJSON `json:"pull_requests"`
}

type checkRunListJSON struct {
	TotalCount int            `json:"total_count"`
	CheckRuns  []checkRunJSON `json:"check_runs"`
}

func (r *Repo) checkRunJSON(run *checkRun) checkRunJSON {
	app := r.github.appJSON()
	if run.appID != appID {
		app = appJSON{ID: run.appID, Slug: scanningAppSlug, Name: scanningAppSlug, Owner: r.github.accountJSON(scanningAppSlug)}
	}
	return checkRunJSON{
		ID: run.ID, Name: run.Name, HeadSHA: run.HeadSHA, ExternalID: run.ExternalID,
		DetailsURL: orNull(run.DetailsURL),
		Status:     run.Status, Conclusion: orNull(run.Conclusion), StartedAt: run.startedAt, CompletedAt: orNull(run.completedAt),
		Output:     checkOutputJSON{orNull(run.Title), orNull(run.Summary), orNull(run.Text), len(run.Annotations)},
		CheckSuite: checkSuiteJSON{ID: run.suiteID, HeadSHA: run.HeadSHA, App: app},
		App:        app,
	}
}

func (c *call) checkRequest() (checkRequest, error) {
	var asked checkRequest
	if err := c.decode(&asked); err != nil {
		return checkRequest{}, err
	}
	return asked, asked.validate()
}

func (c *call) checkRun() (*checkRun, error) {
	run := c.repo.findRun(c.pathNumber("id"))
	if run == nil {
		return nil, errNotFound
	}
	return run, nil
}

func createCheckRun(c *call) (reply, error) {
	asked, err := c.checkRequest()
	switch {
	case err != nil:
		return reply{}, err
	case asked.Name == nil:
		return reply{}, notSupplied("name")
	case asked.HeadSHA == nil:
		return reply{}, notSupplied("head_sha")
	case !c.repo.history.hasCommit(*asked.HeadSHA):
		return reply{}, noCommit(*asked.HeadSHA)
	}
	run := c.repo.addRun(appID, *asked.HeadSHA)
	asked.applyTo(run)
	c.repo.echo("created", run)
	c.repo.runChanged(run, asked)
	return reply{http.StatusCreated, c.repo.checkRunJSON(run)}, nil
}

func updateCheckRun(c *call) (reply, error) {
	run, err := c.checkRun()
	if err != nil {
		return reply{}, err
	}
	if run.appID != appID {
		return reply{}, refuse(http.StatusForbidden,
			fmt.Sprintf("Invalid app_id `%d` - check run can only be modified by the GitHub App that created it.", appID))
	}
	asked, err := c.checkRequest()
	if err != nil {
		return reply{}, err
	}
	asked.applyTo(run)
	c.repo.runChanged(run, asked)
	return reply{http.StatusOK, c.repo.checkRunJSON(run)}, nil
}

func (r *Repo) runChanged(run *checkRun, asked checkRequest) {
	if asked.Conclusion != nil {
		r.echo("completed", run)
	}
	r.signalChecks()
}

func getCheckRun(c *call) (reply, error) {
	run, err := c.checkRun()
	if err != nil {
		return reply{}, err
	}
	return reply{http.StatusOK, c.repo.checkRunJSON(run)}, nil
}

// listCheckRuns answers newest first. The route has no suffix of its own, since the ref before it may hold slashes.
func listCheckRuns(c *call) (reply, error) {
	ref, isRoute := strings.CutSuffix(c.req.PathValue("refAndSuffix"), "/check-runs")
	if !isRoute {
		return reply{}, errNotFound
	}
	sha, found := c.repo.history.resolve(ref)
	if !found {
		return reply{}, noCommit(ref)
	}
	scope, err := c.choice("filter", "latest", "all")
	if err != nil {
		return reply{}, err
	}

	name := c.query("check_name")
	var runs []*checkRun
	for _, run := range slices.Backward(c.repo.checkRuns) {
		if run.HeadSHA != sha || name != "" && run.Name != name {
			continue
		}
		supersedes := func(newer *checkRun) bool { return newer.appID == run.appID && newer.Name == run.Name }
		if scope == "all" || !slices.ContainsFunc(runs, supersedes) {
			runs = append(runs, run)
		}
	}
	return reply{http.StatusOK, checkRunListJSON{len(runs), convert(paginate(c, runs), c.repo.checkRunJSON)}}, nil
}
