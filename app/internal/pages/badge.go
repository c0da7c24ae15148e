package pages

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"github.com/mcp-referee/mcp-referee/app/internal/store"
	"github.com/mcp-referee/mcp-referee/app/internal/web"
)

const (
	badgeSuffix    = ".svg"
	badgeLabel     = "MCP Referee"
	maxBadgeServer = 30
)

var fullName = regexp.MustCompile(`^[\w.-]+/[\w.-]+$`)

// badgeColours each have a contrast of 4.5 or more with white.
var badgeColours = map[tone]string{good: "#1a7f37", warn: "#9a6700", bad: "#cf222e", plain: "#656d76"}

type badge struct {
	label, value string
	tone         tone
}

// noBadge is the one answer for a repository that is private, unknown or without the App.
var noBadge = badge{badgeLabel, "unknown", plain}

// Badge serves the score of a public repository's default branch.
func (s *Site) Badge(w http.ResponseWriter, r *http.Request) {
	scores, err := s.publicScores(r.Context(), strings.TrimSuffix(strings.TrimPrefix(r.URL.Path, BadgePath), badgeSuffix))
	if err != nil {
		s.fail(w, r, err)
		return
	}
	shown := badgeFor(scores, r.URL.Query().Get("server"))
	web.Protect(w.Header())
	w.Header().Set("Content-Type", "image/svg+xml")
	w.Header().Set("Cache-Control", "public, max-age=300")
	if shown == noBadge {
		w.WriteHeader(http.StatusNotFound)
	}
	_, _ = w.Write(shown.svg())
}

func (s *Site) publicScores(ctx context.Context, repo string) ([]store.Score, error) {
	if !fullName.MatchString(repo) {
		return nil, nil
	}
	profile, err := s.Store.PublicProfile(ctx, repo)
	if err == nil {
		profile, err = s.recheck(ctx, profile)
	}
	if err != nil || !profile.Public || !trusted(profile) || !strings.EqualFold(profile.Owner+"/"+profile.Name, repo) {
		return nil, err
	}
	return s.Store.LatestScores(ctx, profile.Repo)
}

// badgeFor shows the chosen server or, without one, the worst.
func badgeFor(scores []store.Score, chosen string) badge {
	label := badgeLabel
	if chosen != "" {
		scores = slices.DeleteFunc(scores, func(s store.Score) bool { return s.Server != chosen })
		label += ": " + clip(chosen, maxBadgeServer)
	}
	if len(scores) == 0 {
		return noBadge
	}
	if slices.ContainsFunc(scores, func(s store.Score) bool { return s.Grade == "" }) {
		return badge{label, "not audited", plain}
	}
	worst := slices.MinFunc(scores, func(a, b store.Score) int { return cmp.Compare(a.Value, b.Value) })
	// Rounding up could show the number of a better grade.
	value := fmt.Sprintf("%d %s", int(worst.Value), worst.Grade)
	if len(scores) > 1 {
		value += fmt.Sprintf(", lowest of %d", len(scores))
	}
	return badge{label, value, gradeTone(worst.Grade)}
}

func (b badge) svg() []byte {
	const padding = 7
	left, right := textWidth(b.label)+2*padding, textWidth(b.value)+2*padding
	return fmt.Appendf(nil, `<svg xmlns="http://www.w3.org/2000/svg" width="%[1]d" height="20" role="img"><title>%[2]s: %[3]s</title>`+
		`<clipPath id="c"><rect width="%[1]d" height="20" rx="3"/></clipPath>`+
		`<g clip-path="url(#c)"><rect width="%[4]d" height="20" fill="#3d4752"/><rect x="%[4]d" width="%[5]d" height="20" fill="%[6]s"/></g>`+
		`<g fill="#fff" font-family="Verdana,DejaVu Sans,sans-serif" font-size="11">`+
		`<text x="%[7]d" y="14" textLength="%[8]d">%[2]s</text><text x="%[9]d" y="14" textLength="%[10]d">%[3]s</text></g></svg>`,
		left+right, xmlText(b.label), xmlText(b.value), left, right, badgeColours[b.tone], padding, left-2*padding, left+padding, right-2*padding)
}

// xmlText also drops what XML forbids, such as U+FFFF.
func xmlText(text string) string {
	return html.EscapeString(strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !unicode.IsPrint(r) }), " "))
}

// textWidth estimates pixels. The text is then stretched to the estimate, whatever the reader's font.
func textWidth(text string) (width int) {
	for _, r := range text {
		switch {
		case strings.ContainsRune(" ,.:-fijlrtI", r):
			width += 4
		case r > unicode.MaxLatin1 || strings.ContainsRune("mwMW+", r):
			width += 10
		default:
			width += 7
		}
	}
	return width
}
