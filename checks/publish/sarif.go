package publish

import (
	"bytes"
	"compress/gzip"
	"context"
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"time"

	"github.com/google/go-github/v66/github"

	"github.com/mcp-referee/mcp-referee/audit/report"
)

const (
	firstSARIFPoll = 100 * time.Millisecond
	sarifPatience  = 30 * time.Second
	// maxRejectionBytes keeps GitHub's reasons within the room that a plan leaves for notes.
	maxRejectionBytes = 300
)

// uploadSARIF gives the ids of the uploads that GitHub took for processing.
func (p Publisher) uploadSARIF(ctx context.Context, files []string) ([]string, error) {
	var ids []string
	for _, file := range files {
		var packed bytes.Buffer
		zipper := gzip.NewWriter(&packed)
		_, err := zipper.Write([]byte(file))
		if err = errors.Join(err, zipper.Close()); err != nil {
			return ids, err
		}
		upload, _, err := p.Client.CodeScanning.UploadSarif(ctx, p.Owner, p.Repo, &github.SarifAnalysis{
			CommitSHA: &p.Commit, Ref: new(fmt.Sprintf("refs/pull/%d/head", p.Pull)),
			Sarif: new(base64.StdEncoding.EncodeToString(packed.Bytes())),
		})
		if err != nil {
			return ids, err
		}
		ids = append(ids, upload.GetID())
	}
	return ids, nil
}

// sarifStatus has the errors that go-github's own type lacks.
type sarifStatus struct {
	Status string   `json:"processing_status"`
	Errors []string `json:"errors"`
}

// awaitSARIF gives a note if code scanning rejects one of the uploads within a short wait.
func (p Publisher) awaitSARIF(ctx context.Context, ids []string) []string {
	ctx, cancel := context.WithTimeout(ctx, sarifPatience)
	defer cancel()
	for _, id := range ids {
		if status := p.finalStatus(ctx, id); status.Status == "failed" {
			reason := strings.ReplaceAll(strings.Join(status.Errors, "; "), "`", "'")
			reason = strings.ToValidUTF8(reason[:min(len(reason), maxRejectionBytes)], "")
			return []string{report.Prose("Code scanning rejected the SARIF: `" + reason + "`. The verdict stands.")}
		}
	}
	return nil
}

func (p Publisher) finalStatus(ctx context.Context, id string) sarifStatus {
	for wait := firstSARIFPoll; ; wait *= 3 {
		select {
		case <-ctx.Done():
			return sarifStatus{}
		case <-time.After(wait):
		}
		var status sarifStatus
		request, err := p.Client.NewRequest(http.MethodGet, fmt.Sprintf("repos/%s/%s/code-scanning/sarifs/%s", p.Owner, p.Repo, url.PathEscape(id)), nil)
		if err == nil {
			// An early poll may be answered 404, so an error is only a reason to ask again.
			_, err = p.Client.Do(ctx, request, &status)
		}
		if err == nil && status.Status != "pending" {
			return status
		}
	}
}
