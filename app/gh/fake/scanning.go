package fake

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
)

const (
	maxGzippedSARIFBytes = 10_000_000
	// maxSARIFBytes protects this server's memory. GitHub publishes no such limit.
	maxSARIFBytes = 256 << 20
)

var analysisRef = regexp.MustCompile(`^refs/(?:heads/[^~^:@]+|tags/[^~^:@]+|pull/(\d+)/(head|merge))$`)

// Analysis is a SARIF upload that was answered with 202.
type Analysis struct {
	Ref       string
	CommitSHA string
	// Status is how processing ends, whether or not the App has polled that far: "complete" or "failed".
	Status string
	Errors []string
	// SARIF is the decoded file.
	SARIF []byte
	// Results counts the results of all runs.
	Results int
}

// Categories lists the category of each run, as GitHub derives it.
func (a Analysis) Categories() []string {
	var log sarifLog
	if json.Unmarshal(a.SARIF, &log) != nil {
		return nil
	}
	return convert(log.Runs, sarifRun.category)
}

// Processing is what becomes of an upload after its 202. Without [Faults], one poll finds it pending.
type Processing struct {
	// The first NotFound polls get 404, and the next Pending ones "pending".
	NotFound, Pending int
	// Error, if set, fails even a valid file.
	Error string
}

type upload struct {
	Analysis
	id        string
	remaining Processing // counted down by polls
	// runs are those that took effect, so a failed upload has none.
	runs []sarifRun
}

// SetCodeScanning turns code scanning on or off. While it is off, its routes answer 403.
func (r *Repo) SetCodeScanning(enabled bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.scanningOff = !enabled
}

// Analyses lists the uploads, oldest first.
func (r *Repo) Analyses() []Analysis {
	r.mu.Lock()
	defer r.mu.Unlock()
	return convert(r.uploads, func(u *upload) Analysis {
		snapshot := u.Analysis
		snapshot.Errors, snapshot.SARIF = slices.Clone(u.Errors), slices.Clone(u.SARIF)
		return snapshot
	})
}

// uploadSARIF answers 202 even for a file that GitHub's rules reject: only polling tells.
func uploadSARIF(c *call) (any, error) {
	var asked struct {
		CommitSHA string `json:"commit_sha"`
		Ref       string `json:"ref"`
		SARIF     string `json:"sarif"`
	}
	switch err := c.decode(&asked); {
	case err != nil:
		return nil, err
	case !fullSHA.MatchString(asked.CommitSHA):
		return nil, invalidRequest("commit_sha %q is not 40 or 64 hexadecimal digits.", asked.CommitSHA)
	case !analysisRef.MatchString(asked.Ref):
		return nil, invalidRequest("ref %q does not match refs/heads/*, refs/tags/*, refs/pull/*/head or refs/pull/*/merge.", asked.Ref)
	case asked.SARIF == "":
		return nil, notSupplied("sarif")
	}
	sarif, err := unpackSARIF(asked.SARIF)
	commit := strings.ToLower(asked.CommitSHA)
	if err := cmp.Or(err, c.repo.checkAnalysisTarget(asked.Ref, commit)); err != nil {
		return nil, err
	}
	u := &upload{id: newGUID(), remaining: Processing{Pending: 1}, Analysis: Analysis{Ref: asked.Ref, CommitSHA: commit, Status: "complete", SARIF: sarif}}
	if faults := c.github.options.Faults; faults != nil {
		u.remaining = faults.Upload()
	}
	u.runs, u.Errors = processSARIF(sarif)
	for _, run := range u.runs {
		u.Results += len(run.Results)
	}
	if u.remaining.Error != "" {
		u.Errors = append(u.Errors, u.remaining.Error)
	}
	if len(u.Errors) > 0 {
		u.Status, u.runs = "failed", nil
	}
	c.repo.uploads = append(c.repo.uploads, u)
	c.repo.checkAlerts(u)
	return object{"id": u.id, "url": c.repo.apiURL("/code-scanning/sarifs/%s", u.id)}, nil
}

func unpackSARIF(encoded string) ([]byte, error) {
	undecodable := refuse(http.StatusBadRequest, "Could not decode the SARIF: it must be compressed with gzip, then encoded in Base64.")
	tooLarge := refuse(http.StatusRequestEntityTooLarge, "The SARIF file is too large.")
	gzipped, err := base64.StdEncoding.DecodeString(encoded)
	if err != nil {
		return nil, undecodable
	}
	if len(gzipped) > maxGzippedSARIFBytes {
		return nil, tooLarge
	}
	inflated, err := gzip.NewReader(bytes.NewReader(gzipped))
	if err != nil {
		return nil, undecodable
	}
	sarif, err := io.ReadAll(io.LimitReader(inflated, maxSARIFBytes+1))
	switch {
	case err != nil:
		return nil, undecodable
	case len(sarif) > maxSARIFBytes:
		return nil, tooLarge
	case !json.Valid(sarif):
		return nil, refuse(http.StatusBadRequest, "Invalid SARIF document: it is not JSON.")
	}
	return sarif, nil
}

// checkAnalysisTarget requires the commit to be the ref's tip or in its history.
func (r *Repo) checkAnalysisTarget(ref, commit string) error {
	if !r.history.hasCommit(commit) {
		return refuse(http.StatusNotFound, "commit not found")
	}
	// No test merge is ever made here, so no commit can be one.
	if m := analysisRef.FindStringSubmatch(ref); m[2] == "merge" && r.findPull(m[1]) != nil {
		return refuse(http.StatusUnprocessableEntity, "ref is a pull request merge but commit_oid is not a merge commit")
	}
	tip := r.ownRef(ref)
	if tip == "" {
		return refuse(http.StatusNotFound, fmt.Sprintf("ref '%s' not found in this repository", ref))
	}
	if !r.history.isAncestor(commit, tip) {
		return refuse(http.StatusUnprocessableEntity, fmt.Sprintf("commit %s is not part of ref '%s'", commit, ref))
	}
	return nil
}

func getSARIFStatus(c *call) (any, error) {
	u := find(c.repo.uploads, func(u *upload) bool { return u.id == c.req.PathValue("id") })
	if u == nil {
		return nil, errNotFound
	}
	if u.remaining.NotFound > 0 {
		u.remaining.NotFound--
		return nil, InjectedError(http.StatusNotFound, "Not Found")
	}
	if u.remaining.Pending > 0 {
		u.remaining.Pending--
		return object{"processing_status": "pending", "errors": nil}, nil
	}
	return object{"processing_status": u.Status, "errors": u.Errors}, nil
}

// listAnalyses gives an analysis for each run of the uploads that were processed, newest first.
func listAnalyses(c *call) (any, error) {
	var analyses []object
	id, ref := 0, c.query("ref")
	for _, u := range c.repo.uploads {
		for _, run := range u.runs {
			if id++; ref == "" || u.Ref == ref {
				analyses = append(analyses, object{
					"id": id, "ref": u.Ref, "commit_sha": u.CommitSHA, "analysis_key": "(default)",
					"category": run.category(), "results_count": len(run.Results), "tool": object{"name": run.Tool.Driver.Name},
				})
			}
		}
	}
	if id == 0 {
		return nil, InjectedError(http.StatusNotFound, "no analysis found")
	}
	return paginate(c, newestFirst(analyses)), nil
}
