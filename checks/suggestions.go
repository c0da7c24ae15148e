package checks

import (
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/report"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

const (
	// maxSuggestions keeps a review clear of GitHub's limits on creating content.
	maxSuggestions      = 30
	maxSuggestedBytes   = 8 << 10
	maxFindingsInOneBox = 10
	maxTrialsShown      = 20
)

// Suggestion is a review comment with a suggested change.
type Suggestion struct {
	Path string `json:"path"`
	// StartLine and Line are the first and the last line that it replaces.
	StartLine int    `json:"startLine"`
	Line      int    `json:"line"`
	Body      string `json:"body"`
	// Fingerprints identify the findings that it fixes, so that none is commented on twice.
	Fingerprints []string `json:"fingerprints"`
	// Server is a key for the server that has those findings, and empty if several do.
	Server string `json:"server,omitempty"`
}

// serverFinding is a finding and the key of its server.
type serverFinding struct {
	audit.Finding
	server string
}

// WorthAFix reports whether a finding gets a suggestion. Old debt and info get none.
func WorthAFix(f audit.Finding) bool { return f.Status == audit.StatusNew && f.Severity != audit.Info }

// suggest makes suggestions of the edits that GitHub can take as such, and gives the rest as a patch.
func (p *Plan) suggest(in Input) (string, error) {
	if len(in.Edits) == 0 {
		return in.Report.Diff, nil
	}
	findings := map[string]serverFinding{}
	for _, server := range in.Report.Servers {
		for _, finding := range server.With(audit.StatusNew) {
			findings[finding.Fingerprint(server.Name)] = serverFinding{finding, serverKey(server.Name)}
		}
	}
	// GitHub applies a suggestion alone, so a fix of several edits, such as one with an import, is none.
	editsOf := map[string]int{}
	for _, edit := range in.Edits {
		for _, fingerprint := range edit.Fixes {
			editsOf[fingerprint]++
		}
	}
	var suggested, rest []audit.Edit
	for _, edit := range in.Edits {
		alone := !slices.ContainsFunc(edit.Fixes, func(fingerprint string) bool { return editsOf[fingerprint] > 1 })
		if len(suggested) < maxSuggestions && alone && in.Diff.covers(edit.File, edit.StartLine, edit.EndLine) && survivesAFence(edit.New) {
			if s := suggestion(edit, findings); len(s.Body) <= maxBodyBytes {
				suggested, p.Suggestions = append(suggested, edit), append(p.Suggestions, s)
				continue
			}
		}
		rest = append(rest, edit)
	}

	p.Review = review(in.Report)
	patch, err := in.Patch(suggested)
	if err != nil {
		return "", err
	}
	// Beside the patch, a review may have to hold every fingerprint.
	if fenced := report.Fence("diff", text.Mask(patch)); patch != "" && len(fenced) < maxBodyBytes*2/3 {
		p.SuggestionsAsPatch = "The suggested changes, as one patch for `git apply`. " +
			"Read it first: descriptions may be drafts, and only you know whether a tool is read-only.\n\n" + fenced
	}
	return in.Patch(rest)
}

// survivesAFence reports whether GitHub would apply the lines as they are, and they hold no secret.
// Markdown takes a lone carriage return for a line end, and replaces a NUL.
func survivesAFence(lines string) bool {
	return len(lines) <= maxSuggestedBytes && utf8.ValidString(lines) && text.Mask(lines) == lines &&
		!strings.ContainsAny(strings.ReplaceAll(lines, "\r\n", ""), "\r\x00")
}

// review is empty when no fix was tried.
func review(r audit.Report) string {
	var trials []string
	for _, server := range r.Servers {
		if trial := report.Trial(server); trial != "" && len(trials) < maxTrialsShown {
			trials = append(trials, report.Prose(trial))
		}
	}
	if trials == nil {
		return ""
	}
	return "Suggested changes for findings that this pull request adds. Each can be applied without the others.\n\n" + strings.Join(trials, "\n\n")
}

func suggestion(edit audit.Edit, findings map[string]serverFinding) Suggestion {
	fingerprints := edit.Fixes[:min(len(edit.Fixes), maxFindingsInOneBox)]
	var reasons, questions, servers []string
	for _, fingerprint := range fingerprints {
		finding := findings[fingerprint]
		reasons, servers = append(reasons, report.Finding(finding.Finding)), append(servers, finding.server)
		if finding.Fix == nil {
			continue
		}
		for _, remark := range []string{finding.Fix.Caution, finding.Fix.Question} {
			if remark != "" && !slices.Contains(questions, report.Prose(remark)) {
				questions = append(questions, report.Prose(remark))
			}
		}
	}
	// GitHub gives a suggestion the file's own line ends, and would keep a carriage return.
	change := report.Fence("suggestion", strings.ReplaceAll(edit.New, "\r\n", "\n"))
	made := Suggestion{
		Path: edit.File, StartLine: edit.StartLine, Line: edit.EndLine, Fingerprints: fingerprints,
		Body: strings.Join(slices.Concat(reasons, questions, []string{change}), "\n\n"),
	}
	if servers = slices.Compact(servers); len(servers) == 1 {
		made.Server = servers[0]
	}
	return made
}
