package fake

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"time"
)

// checkRunJSON always has an empty pull_requests, which is all that a fork's runs get.
type checkRunJSON struct {
	ID           int64           `json:"id"`
	NodeID       string          `json:"node_id"`
	Name         string          `json:"name"`
	HeadSHA      string          `json:"head_sha"`
	ExternalID   string          `json:"external_id"`
	URL          string          `json:"url"`
	HTMLURL      string          `json:"html_url"`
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
	AnnotationsURL   string  `json:"annotations_url"`
}

type checkSuiteJSON struct {
	ID           int64       `json:"id"`
	NodeID       string      `json:"node_id"`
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
		slug := otherAppSlug
		if run.appID == scanningAppID {
			slug = scanningAppSlug
		}
		app = appJSON{ID: run.appID, NodeID: nodeID("A", run.appID), Slug: slug, Name: slug, Owner: r.github.accountJSON(slug)}
	}
	return checkRunJSON{
		ID: run.ID, NodeID: nodeID("CR", run.ID), Name: run.Name, HeadSHA: run.HeadSHA, ExternalID: run.ExternalID,
		URL: r.apiURL("/check-runs/%d", run.ID), HTMLURL: r.webURL("/runs/%d", run.ID), DetailsURL: orNull(run.DetailsURL),
		Status: run.Status, Conclusion: orNull(run.Conclusion), StartedAt: run.startedAt, CompletedAt: orNull(run.completedAt),
		Output: checkOutputJSON{
			Title: orNull(run.Title), Summary: orNull(run.Summary), Text: orNull(run.Text),
			AnnotationsCount: len(run.Annotations), AnnotationsURL: r.apiURL("/check-runs/%d/annotations", run.ID),
		},
		CheckSuite: checkSuiteJSON{ID: run.suiteID, NodeID: nodeID("CS", run.suiteID), HeadSHA: run.HeadSHA, App: app},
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

func listAnnotations(c *call) (reply, error) {
	run, err := c.checkRun()
	if err != nil {
		return reply{}, err
	}
	return listReply(c, run.Annotations, func(a Annotation) annotationJSON {
		return annotationJSON{
			Path: a.Path, StartLine: a.StartLine, EndLine: a.EndLine,
			StartColumn: orNull(a.StartColumn), EndColumn: orNull(a.EndColumn),
			Level: a.Level, Title: a.Title, Message: a.Message, RawDetails: a.RawDetails,
		}
	})
}

// listCheckRuns answers newest first.
func listCheckRuns(c *call, sha string) (reply, error) {
	status, statusErr := c.choice("status", checkStatuses...)
	scope, scopeErr := c.choice("filter", "latest", "all")
	if err := cmp.Or(statusErr, scopeErr); err != nil {
		return reply{}, err
	}

	name, app := c.query("check_name"), c.query("app_id")
	var runs []*checkRun
	for _, run := range slices.Backward(c.repo.checkRuns) {
		if run.HeadSHA != sha || name != "" && run.Name != name || app != "" && app != strconv.FormatInt(run.appID, 10) {
			continue
		}
		supersedes := func(newer *checkRun) bool { return newer.appID == run.appID && newer.Name == run.Name }
		if scope == "all" || !slices.ContainsFunc(runs, supersedes) {
			runs = append(runs, run)
		}
	}
	runs = filter(runs, func(run *checkRun) bool { return status == "" || run.Status == status })
	return reply{http.StatusOK, checkRunListJSON{len(runs), convert(paginate(c, runs), c.repo.checkRunJSON)}}, nil
}
