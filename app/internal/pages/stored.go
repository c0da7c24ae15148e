package pages

import (
	"bytes"
	"compress/gzip"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/mcp-referee/mcp-referee/app/internal/store"
	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/report"
	"github.com/mcp-referee/mcp-referee/audit/scan"
	"github.com/mcp-referee/mcp-referee/audit/text"
	"github.com/mcp-referee/mcp-referee/checks"
)

const (
	maxRecordBytes = 1 << 20
	maxPatchBytes  = 1 << 20
	maxEntries     = 200
)

// patchTimeout is how long a page promises a patch. A trial that takes its process down leaves no word.
const patchTimeout = time.Hour

// patchState is empty when there is nothing to fix.
type patchState string

const (
	patchPending  patchState = "pending"
	patchFailed   patchState = "failed"
	patchWhole    patchState = "whole"
	patchMasked   patchState = "masked"
	patchTooLarge patchState = "too-large"
)

// sarifState is empty when no server was audited.
type sarifState string

const (
	sarifWhole   sarifState = "whole"
	sarifPartial sarifState = "partial"
)

// Make gives the page of an audit whose checkout is still there. fixable means that WithFixes is to follow.
func Make(result *scan.Result, fixable bool) (page store.Page, err error) {
	var sarif sarifState
	if slices.ContainsFunc(result.Report.Servers, func(s audit.Server) bool { return s.Score != nil }) {
		file, whole, err := checks.SARIF(result.Report)
		if err != nil {
			return page, err
		}
		if page.SARIF, sarif = compress(file), sarifWhole; !whole {
			sarif = sarifPartial
		}
	}
	page.Record, err = encodeWithin(result, func(made *record) {
		if made.SARIF = sarif; fixable {
			made.Patch, made.PatchDue = patchPending, time.Now().Add(patchTimeout)
		}
	})
	return page, err
}

// WithFixes adds a trial and its patch to a stored record. If the audit was repeated for that and came
// to another verdict, the page keeps to the one that the check shows.
func WithFixes(stored []byte, result *scan.Result, patch string) (page store.Page, err error) {
	first, err := decode(stored)
	if err != nil {
		return page, err
	}
	if first.Patch = ""; first.Headline != sentence(report.Headline(result.Report)) {
		return withoutPatch(first)
	}
	switch masked := text.Mask(patch); {
	case len(masked) > maxPatchBytes:
		first.Patch = patchTooLarge
	case masked != patch:
		page.Patch, first.Patch = compress([]byte(masked)), patchMasked
	case patch != "":
		page.Patch, first.Patch = compress([]byte(patch)), patchWhole
	}
	page.Record, err = encodeWithin(result, func(made *record) {
		made.Patch, made.SARIF = first.Patch, first.SARIF
		// A repeated audit comes from the cache, and has no log worth showing.
		for i, s := range made.Servers.Shown[:min(len(made.Servers.Shown), len(first.Servers.Shown))] {
			if earlier := first.Servers.Shown[i]; earlier.Name == s.Name {
				made.Servers.Shown[i].Steps = earlier.Steps
			}
		}
	})
	return page, err
}

// WithFailedTrial notes that the fixes could not be tried. It gives no record if an earlier try has ended.
func WithFailedTrial(stored []byte) (store.Page, error) {
	first, err := decode(stored)
	if err != nil || first.Patch != patchPending {
		return store.Page{}, err
	}
	first.Patch = patchFailed
	return withoutPatch(first)
}

func withoutPatch(kept record) (store.Page, error) {
	encoded, err := json.Marshal(kept)
	return store.Page{Record: compress(encoded)}, err
}

// encodeWithin shortens every list until the record fits.
func encodeWithin(result *scan.Result, complete func(*record)) ([]byte, error) {
	r := recorder{Result: result, sources: sources{result.SourceLines, map[string][]string{}}}
	for r.limit = maxEntries; ; r.limit /= 3 {
		made := r.record()
		complete(&made)
		if encoded, err := json.Marshal(made); err != nil || len(encoded) <= maxRecordBytes || r.limit == 0 {
			return compress(encoded), err
		}
	}
}

func compress(plain []byte) []byte {
	var packed bytes.Buffer
	writer := gzip.NewWriter(&packed)
	_, _ = writer.Write(plain) // A buffer takes all.
	_ = writer.Close()
	return packed.Bytes()
}

func decode(stored []byte) (decoded record, err error) {
	reader, err := gzip.NewReader(bytes.NewReader(stored))
	if err != nil {
		return decoded, err
	}
	err = json.NewDecoder(reader).Decode(&decoded)
	for i := range decoded.Servers.Shown {
		decoded.Servers.Shown[i].upgrade()
	}
	return decoded, errors.Join(err, reader.Close())
}

// Scores gives what an audit of the default branch adds to its history. It is never empty, so that
// an audit which came to nothing takes the last score off the badge.
func Scores(verdict audit.Report) (scores []store.Score) {
	for _, s := range verdict.Servers {
		score := store.Score{Server: name(s.Name)}
		if s.Score != nil {
			score.Value, score.Grade = s.Score.Value, s.Score.Grade
		}
		scores = append(scores, score)
	}
	if scores == nil {
		return []store.Score{{}}
	}
	return scores
}
