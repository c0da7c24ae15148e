package rules

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit"
	"github.com/mcp-referee/mcp-referee/audit/internal/lapse"
	"github.com/mcp-referee/mcp-referee/audit/internal/revision"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// charge words and weighs one kind of lapse.
type charge struct {
	kind audit.LapseKind
	// message may hold {subject}, and {answered}, which completes "the server".
	message string
	// severity, if set, is milder than the rule's own.
	severity audit.Severity
	// excuses make the finding info when it is what an official SDK does by default.
	excuses []excuse
}

// excuse is a default behaviour of official SDKs, as measured.
type excuse struct {
	// who is the subject of a sentence.
	who string
	// answers are those that are excused; with none, any is. Without a status, any status is.
	answers []audit.Answer
	// legacy limits the excuse to the era of initialize.
	legacy bool
}

func (e excuse) covers(s *server, got audit.Answer) bool {
	matches := func(want audit.Answer) bool {
		want.Status = cmp.Or(want.Status, got.Status)
		return want == got
	}
	return (!e.legacy || s.predates(revision.Modern)) && (e.answers == nil || slices.ContainsFunc(e.answers, matches))
}

var (
	withResult  = audit.Answer{Reaction: audit.ReactionResult}
	withSilence = audit.Answer{Reaction: audit.ReactionSilence}
	withExit    = audit.Answer{Reaction: audit.ReactionExit}
)

func withError(code int) audit.Answer { return audit.Answer{Reaction: audit.ReactionError, Code: code} }

// charging makes a check that gives one finding for each kind of lapse and each answer, whatever
// the number of its subjects.
func charging(charges ...charge) check {
	return func(s *server, report func(defect)) {
		for _, c := range charges {
			var answers []audit.Answer
			subjects := map[audit.Answer][]string{}
			for _, l := range s.lapses(c.kind) {
				if subjects[l.Answer] == nil {
					answers = append(answers, l.Answer)
				}
				subjects[l.Answer] = append(subjects[l.Answer], text.Quote(l.Subject))
			}
			for _, answer := range answers {
				report(c.defect(s, subjects[answer], answer))
			}
		}
	}
}

func (c charge) defect(s *server, subjects []string, answer audit.Answer) defect {
	const mostSubjects = 6
	d := defect{
		digest: text.Digest(fmt.Sprint(c.kind, answer.Reaction, answer.Code, answer.Status)), severity: c.severity,
		message: strings.NewReplacer("{subject}", text.List(text.FirstFew(subjects, mostSubjects), "and"), "{answered}", answered(answer)).Replace(c.message),
	}
	if strings.Contains(c.message, "{subject}") {
		for _, subject := range subjects {
			d.occurrences = append(d.occurrences, several(d.digest+subject)...)
		}
	}
	if i := slices.IndexFunc(c.excuses, func(e excuse) bool { return e.covers(s, answer) }); i >= 0 {
		d.severity, d.message = audit.Info, d.message+" This is the default behaviour of "+c.excuses[i].who+"."
	}
	return d
}

func answered(answer audit.Answer) string {
	var parts []string
	if answer.Status != 0 {
		parts = append(parts, fmt.Sprintf("HTTP status %d", answer.Status))
	}
	switch answer.Reaction {
	case audit.ReactionSilence:
		return "did not answer"
	case audit.ReactionExit:
		return "exited or dropped the connection"
	case audit.ReactionResult:
		parts = append(parts, "a result")
	case audit.ReactionError:
		parts = append(parts, fmt.Sprintf("error %d", answer.Code))
	}
	return "answered with " + cmp.Or(text.List(parts, "and"), "neither a result nor an error")
}

func (s *server) lapses(kind audit.LapseKind) []audit.Lapse {
	return slices.DeleteFunc(slices.Clone(s.Observed().Lapses), func(l audit.Lapse) bool { return l.Kind != kind })
}

// introduced reports whether what is absent from the handshake's result is the server's omission.
// One that has no server/discover gets one finding for that.
func (s *server) introduced() bool { return s.Complete() && len(s.lapses(lapse.NoDiscover)) == 0 }

func specPage(version, page string) string { return specificationSite + version + "/" + page }

// exchanged is a rule's example: a catalog with the lapses that the exchange leaves. The exchange
// is only there for the reader.
func exchanged(client, server string, lapses ...audit.Lapse) string {
	var file strings.Builder
	encoder := json.NewEncoder(&file)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(struct {
		Client       string             `json:"client,omitempty"`
		Server       any                `json:"server"`
		Observations audit.Observations `json:"observations"`
	}{client, jsonOrText(server), audit.Observations{Lapses: lapses}})
	return strings.TrimSpace(file.String())
}

func jsonOrText(content string) any {
	if json.Valid([]byte(content)) {
		return json.RawMessage(content)
	}
	return content
}
