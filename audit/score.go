package audit

import "math"

// Score rates an audited server from 0 to 100. Its figures are rounded to two decimals.
type Score struct {
	Value float64 `json:"value"`
	Grade string  `json:"grade"`
	// Classic is the score that mcp-linter would give.
	Classic int `json:"classic"`
	// Base and Delta are nil when there is no audited base.
	Base  *float64 `json:"base"`
	Delta *float64 `json:"delta"`
	// Parts holds, for each category, the score that its findings alone would give.
	Parts []ScorePart `json:"parts"`
}

// ScorePart is one category's part of a score.
type ScorePart struct {
	Category Category `json:"category"`
	Value    float64  `json:"value"`
}

const (
	// serverSize stands in for the server's size when a finding is about the whole server,
	// which no number of clean tools makes better.
	serverSize = 10
	// errorFactor keeps a server with an error below an A, and securityErrorFactor below a D.
	errorFactor         = 0.85
	securityErrorFactor = 0.5
)

var categories = []Category{
	CategoryProtocol, CategorySecurity, CategorySafety, CategorySchema,
	CategoryDocs, CategoryClients, CategoryBudget, CategoryContract, CategoryPackage,
}

var weights = map[Severity]float64{Error: 4, Warning: 1, Info: 0.2}

// size counts what an author has to get right: items, tool parameters and prompt arguments.
func size(items []Item) int {
	total := len(items)
	for _, it := range items {
		total += len(it.Value.Get("inputSchema", "properties").Members()) + len(it.Value.Get("arguments").Items())
	}
	return total
}

// categoryFactor is the share of the score, from 0 to 1, that a category's findings leave.
func categoryFactor(category Category, findings []Finding, size int) float64 {
	density, ceiling := 0.0, 1.0
	for _, finding := range findings {
		if finding.Category != category {
			continue
		}
		spread := max(size, 1)
		if finding.Kind == KindServer {
			spread = serverSize
		}
		density += weights[finding.Severity] / float64(spread)
		if finding.Severity == Error {
			ceiling = errorFactor
			if category == CategorySecurity {
				ceiling = securityErrorFactor
			}
		}
	}
	return ceiling / (1 + density)
}

func unroundedScore(findings []Finding, size int) float64 {
	value := 100.0
	for _, category := range categories {
		value *= categoryFactor(category, findings, size)
	}
	return value
}

func newScore(findings []Finding, size int) *Score {
	score := &Score{Value: round(unroundedScore(findings, size))}
	score.Grade = grade(score.Value)
	for _, category := range categories {
		score.Parts = append(score.Parts, ScorePart{category, round(100 * categoryFactor(category, findings, size))})
	}
	return score
}

func grade(value float64) string {
	switch {
	case value >= 97:
		return "A+"
	case value >= 90:
		return "A"
	case value >= 80:
		return "B"
	case value >= 70:
		return "C"
	case value >= 60:
		return "D"
	}
	return "F"
}

func round(value float64) float64 {
	if rounded := math.Round(value*100) / 100; rounded != 0 {
		return rounded
	}
	return 0 // Never negative zero, which prints as "-0".
}
