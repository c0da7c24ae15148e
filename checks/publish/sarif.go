package publish

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"time"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/audit/report"
	"github.com/mcp-referee/mcp-referee/audit/text"
	"github.com/mcp-referee/mcp-referee/audit/wait"
	"github.com/mcp-referee/mcp-referee/checks/ghapi"
)

const (
	// These two keep GitHub's reasons within the room that a plan leaves for notes.
	maxRejections      = 3
	maxRejectionLength = 300
)

// sarifPolls are the waits before each look at an upload. They are few, since each look spends quota.
var sarifPolls = []time.Duration{100 * time.Millisecond, 300 * time.Millisecond, 3 * time.Second, 8 * time.Second, 18 * time.Second}

// uploadSARIF gives the ids of the uploads that GitHub took for processing. A file that it refuses
// does not hold back those of other servers.
func (p Publisher) uploadSARIF(ctx context.Context, files []string) (ids []string, refused error) {
	for _, file := range files {
		id, err := p.upload(ctx, file)
		switch status := refusal(err); {
		case err != nil && (status == 0 || status == http.StatusForbidden):
			return ids, err
		case err != nil:
			refused = err
		case id != "":
			ids = append(ids, id)
		}
	}
	return ids, refused
}

func (p Publisher) upload(ctx context.Context, file string) (id string, err error) {
	var packed bytes.Buffer
	zipper := gzip.NewWriter(&packed)
	_, err = zipper.Write([]byte(file))
	if err = errors.Join(err, zipper.Close()); err != nil {
		return "", err
	}
	receipt, _, err := p.Client.CodeScanning.UploadSarif(ctx, p.Owner, p.Repo, &github.SarifAnalysis{
		CommitSHA: &p.Commit, Ref: new(cmp.Or(p.Ref, fmt.Sprintf("refs/pull/%d/head", p.Pull))),
		Sarif: new(base64.StdEncoding.EncodeToString(packed.Bytes())),
	})
	return receipt.GetID(), err
}

// awaitSARIF gives a note for each reason for which code scanning rejects an upload within a short wait.
func (p Publisher) awaitSARIF(ctx context.Context, ids []string) (notes []string) {
	pending := slices.Clone(ids)
	for _, delay := range sarifPolls {
		if len(pending) == 0 || wait.For(ctx, delay) != nil {
			break
		}
		pending = slices.DeleteFunc(pending, func(id string) bool {
			var status sarifStatus
			_, err := ghapi.Call(ctx, p.Client, http.MethodGet, fmt.Sprintf("repos/%s/%s/code-scanning/sarifs/%s", p.Owner, p.Repo, url.PathEscape(id)), &status)
			if note := status.note(); note != "" && len(notes) < maxRejections && !slices.Contains(notes, note) {
				notes = append(notes, note)
			}
			// An early poll may be answered 404.
			return err == nil && status.Status != "pending" || refusal(unlessGone(err)) != 0
		})
	}
	return notes
}

// sarifStatus has the errors that go-github's own type lacks.
type sarifStatus struct {
	Status string   `json:"processing_status"`
	Errors []string `json:"errors"`
}

// note is empty unless the upload failed. GitHub's reasons may repeat text from the file.
func (s sarifStatus) note() string {
	if s.Status != "failed" {
		return ""
	}
	reason := text.QuoteUpTo(cmp.Or(strings.Join(s.Errors, "; "), "no reason given"), maxRejectionLength)
	return report.Prose("Code scanning rejected the SARIF: " + reason + ". The verdict stands.")
}
