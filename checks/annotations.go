package checks

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
)

const (
	maxAnnotations = 1000
	// GitHub takes titles of 255 characters and messages of 64 kB.
	maxTitleBytes     = 240
	maxMessageBytes   = 60_000
	maxMessagesMerged = 10
)

// Annotation marks one line in the check run. Its texts are plain.
type Annotation struct {
	Path string `json:"path"`
	Line int    `json:"line"`
	// Level is notice, warning or failure.
	Level   string `json:"level"`
	Title   string `json:"title"`
	Message string `json:"message"`
}

// declaration is what findings must share to share an annotation.
type declaration struct {
	file         string
	line, column int
	// rule keeps apart the findings that only share a file.
	rule string
}

func annotations(r audit.Report) []Annotation {
	var list []Annotation
	if problem := r.Problem; problem != nil && problem.Location != nil {
		list = append(list, annotation(problem.Location.File, problem.Location.Line, audit.Error, problem.Title, problem.Message))
	}
	var order []declaration
	findings := map[declaration][]audit.Finding{}
	for _, server := range r.Servers {
		for _, finding := range server.Raised() {
			if finding.Location == nil || server.NotSetUp {
				continue
			}
			at := declaration{file: finding.Location.File, line: finding.Location.Line, column: finding.Location.Column}
			if finding.Location.Precision == audit.PrecisionFile {
				at.rule = finding.Rule + finding.Message
			}
			if findings[at] == nil {
				order = append(order, at)
			}
			findings[at] = append(findings[at], finding)
		}
	}
	for _, at := range order[:min(len(order), maxAnnotations-len(list))] {
		list = append(list, merge(at, findings[at]))
	}
	return list
}

// merge gives one annotation at the worst severity of the findings.
func merge(at declaration, findings []audit.Finding) Annotation {
	worst := audit.Info
	var rules, messages []string
	said := map[string]bool{}
	for _, finding := range findings {
		if finding.Severity.AtLeast(worst) {
			worst = finding.Severity
		}
		if !slices.Contains(rules, finding.Rule) && len(strings.Join(rules, ", ")+finding.Rule) < maxTitleBytes {
			rules = append(rules, finding.Rule)
		}
		if !said[finding.Message] {
			said[finding.Message], messages = true, append(messages, finding.Message)
		}
	}
	if more := len(messages) - maxMessagesMerged; more > 0 {
		messages = append(messages[:maxMessagesMerged], fmt.Sprintf("The summary has %d more on this declaration.", more))
	}
	return annotation(at.file, at.line, worst, strings.Join(rules, ", "), strings.Join(messages, "\n\n"))
}

// annotation keeps to GitHub's limits, since one bad annotation fails its whole request.
func annotation(file string, line int, severity audit.Severity, title, message string) Annotation {
	return Annotation{file, max(line, 1), level(severity), clip(title, maxTitleBytes), clip(message, maxMessageBytes)}
}

func level(severity audit.Severity) string {
	switch severity {
	case audit.Error:
		return "failure"
	case audit.Warning:
		return "warning"
	default:
		return "notice"
	}
}
