package report

import (
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// Replay is what the check would have said of a series of commits, the oldest first.
type Replay struct {
	Version int        `json:"version"`
	Commits []Replayed `json:"commits"`
}

// Replayed is one commit of a Replay.
type Replayed struct {
	Commit string `json:"commit"`
	// Parent is empty for a root commit.
	Parent  string `json:"parent,omitempty"`
	Subject string `json:"subject"`
	// Conclusion is the check run's. It is empty if a fault of the host's kept the commit from being judged.
	Conclusion string `json:"conclusion,omitempty"`
	Title      string `json:"title"`
	// Commented means that the App would have posted a comment.
	Commented bool         `json:"commented"`
	Report    audit.Report `json:"report"`
}

// JSON renders the replay for programs.
func (r Replay) JSON() ([]byte, error) { return encode(r) }

// Totals counts the commits by their conclusions, in one line.
func (r Replay) Totals() string {
	byConclusion := lists.Group(r.Commits, func(c Replayed) string { return c.Conclusion })
	counts := []string{fmt.Sprintf("%d passed, %d blocked", len(byConclusion["success"]), len(byConclusion["failure"]))}
	for _, other := range [][2]string{{"neutral", "not set up"}, {"skipped", "with no server"}, {"", "not judged"}} {
		if n := len(byConclusion[other[0]]); n > 0 {
			counts = append(counts, fmt.Sprintf("%d %s", n, other[1]))
		}
	}
	comments := len(lists.Filter(r.Commits, func(c Replayed) bool { return c.Commented }))
	return fmt.Sprintf("%s: %s · %s", text.Count(len(r.Commits), "commit"), strings.Join(counts, ", "), text.Count(comments, "comment"))
}

// The columns have fixed widths, since each row is printed before the next is known.
const (
	subjectColumns = 40
	rowFormat      = "%-7.7s  %s  %s  %6s  %7s  %-7s  %s"
)

// ReplayRow renders the nth commit of a replay, and the table's heading before the first.
func (t Text) ReplayRow(r Replay, n int) string {
	s, commit := &screen{Text: t}, r.Commits[n]
	if n == 0 {
		heading := fmt.Sprintf(rowFormat, "Commit", fitted("Subject", subjectColumns), "Verdict    ", "Score", "Change", "Comment", "Reason")
		s.printf("%s\n", s.styled(bold, heading))
	}
	title := NewTitle(commit.Report)
	verdict, reason := title.Verdict, strings.Join(nonEmpty(title.Reason, tokensFigure(commit.Report.Servers)), " · ")
	if n > 0 && failsAsBefore(commit.Report, r.Commits[n-1].Report) {
		reason += ", as in its parent"
	}
	colour, comment, score, change := yellow, "no", "-", "-"
	switch commit.Conclusion {
	case "success":
		colour = green
	case "failure":
		colour = red
	case "skipped":
		verdict, reason = "Skipped", "no MCP server found"
	}
	if commit.Commented {
		comment = "yes"
	}
	if worst := worstOf(commit.Report.Servers).Score; worst != nil {
		if score = fmt.Sprintf("%.2f", worst.Value); worst.Delta != nil && *worst.Delta == 0 {
			change = "0"
		} else if worst.Delta != nil {
			change = fmt.Sprintf("%+.2f", *worst.Delta)
		}
	}
	row := fmt.Sprintf(rowFormat, commit.Commit, fitted(commit.Subject, subjectColumns), s.styled(colour, fmt.Sprintf("%-11s", verdict)),
		score, change, comment, text.Line(reason))
	return s.out.String() + strings.TrimRight(row, " ") + "\n"
}

// failsAsBefore reports whether a commit only inherits the failures of its servers.
func failsAsBefore(report, parent audit.Report) bool {
	failures := func(r audit.Report) []string {
		failed := lists.Filter(r.Servers, func(s audit.Server) bool { return s.Failure != nil && !s.NotSetUp })
		return lists.Map(failed, func(s audit.Server) string { return string(s.Outcome) + " " + s.Name })
	}
	return len(failures(report)) > 0 && slices.Equal(failures(report), failures(parent))
}

// fitted gives hostile text as one line of exactly that many columns.
func fitted(content string, width int) string {
	content = text.Line(content)
	for limit := width; columns(content) > width || limit == width; limit-- {
		content = text.Shorten(content, limit)
	}
	return content + strings.Repeat(" ", width-columns(content))
}
