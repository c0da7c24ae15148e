package pages

import (
	"fmt"
	"math"
	"slices"

	"github.com/mcp-referee/mcp-referee/app/internal/store"
)

const (
	maxPoints = 60
	dayFormat = "2 Jan 2006"
)

// chart is a server's score on the default branch, with a step for each audit. Coordinates are
// percentages, so that it fills any width while its text keeps its size.
type chart struct {
	// Summary stands in for the picture.
	Summary string
	Grid    []gridLine
	// Points are oldest first, and Segments join the neighbours that have a score.
	Points   []point
	Segments []segment
	// Ahead leads from the last score to the run's own, if that has one.
	Ahead    *segment
	From, To string
}

type gridLine struct {
	Y     float64
	Value int
}

type point struct {
	store.Score
	X, Y float64
}

type segment struct{ From, To point }

// newChart gives nil if the history, oldest first, has no score.
func newChart(history []store.Score, head *figures) *chart {
	scored := slices.DeleteFunc(slices.Clone(history), func(s store.Score) bool { return s.Grade == "" })
	if len(scored) == 0 {
		return nil
	}
	lowest, steps := 100.0, len(history)-1
	for _, score := range scored {
		lowest = min(lowest, score.Value)
	}
	if head != nil {
		lowest, steps = min(lowest, head.Score.Value), steps+1
	}
	// The axis has four equal parts, each a multiple of five.
	const parts = 4
	span := min(100, 20*math.Ceil((101-lowest)/20))
	place := func(step int, score store.Score) point {
		if score.Grade == "" {
			score.Value = 100 - span
		}
		return point{score, 100 * float64(step) / float64(max(steps, 1)), 100 * (100 - score.Value) / span}
	}

	first, last := scored[0], scored[len(scored)-1]
	c := &chart{From: history[0].At().Format(dayFormat), To: history[len(history)-1].At().Format(dayFormat)}
	c.Summary = fmt.Sprintf("The default branch scored %.2f (%s) on %s.", last.Value, last.Grade, last.At().Format(dayFormat))
	if len(scored) > 1 {
		c.Summary = fmt.Sprintf("Over %d audits, the default branch went from %.2f (%s) to %.2f (%s).",
			len(history), first.Value, first.Grade, last.Value, last.Grade)
	}
	for i := range parts + 1 {
		c.Grid = append(c.Grid, gridLine{100 * float64(i) / parts, 100 - i*int(span)/parts})
	}
	var latest point
	for i, score := range history {
		c.Points = append(c.Points, place(i, score))
		if score.Grade == "" {
			continue
		}
		if latest = c.Points[i]; i > 0 && history[i-1].Grade != "" {
			c.Segments = append(c.Segments, segment{c.Points[i-1], latest})
		}
	}
	if head != nil {
		c.Ahead = &segment{latest, place(steps, store.Score{Value: head.Score.Value, Grade: head.Score.Grade})}
	}
	return c
}
