package audit

import (
	"flag"
	"math"
	"os"
	"slices"
	"testing"

	"pgregory.net/rapid"
)

func TestMain(m *testing.M) {
	if err := flag.Set("rapid.seed", "1"); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

var (
	anyFinding = rapid.Custom(func(t *rapid.T) Finding {
		return Finding{
			Category: rapid.SampledFrom(categories).Draw(t, "category"),
			Severity: rapid.SampledFrom([]Severity{Error, Warning, Info}).Draw(t, "severity"),
			Kind:     rapid.SampledFrom([]Kind{KindServer, KindTool, KindPrompt}).Draw(t, "kind"),
		}
	})
	anyFindings = rapid.SliceOfN(anyFinding, 0, 300)
	anySize     = rapid.IntRange(1, 50_000)
)

func TestEveryFindingLowersTheScore(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		findings, size := anyFindings.Draw(t, "findings"), anySize.Draw(t, "size")
		without := unroundedScore(findings, size)
		with := unroundedScore(append(findings, anyFinding.Draw(t, "added")), size)
		if with >= without || with <= 0 || without > 100 {
			t.Fatalf("score went from %v to %v", without, with)
		}
	})
}

func TestScoreFollowsDensityNotSize(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		findings, size := anyFindings.Draw(t, "findings"), anySize.Draw(t, "size")
		copies := rapid.IntRange(2, 20).Draw(t, "copies")
		ofItems := slices.DeleteFunc(slices.Clone(findings), func(f Finding) bool { return f.Kind == KindServer })
		small := unroundedScore(findings, size)
		large := unroundedScore(append(slices.Repeat(ofItems, copies-1), findings...), size*copies)
		if math.Abs(small-large) > 1e-9 {
			t.Fatalf("%d copies of the server score %v, and one scores %v", copies, large, small)
		}
	})
}

func TestAnErrorCapsTheGrade(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		finding := anyFinding.Draw(t, "finding")
		finding.Severity = Error
		got := newScore([]Finding{finding}, rapid.IntRange(1, math.MaxInt32).Draw(t, "size")).Grade
		if got[0] == 'A' || finding.Category == CategorySecurity && got != "F" {
			t.Fatalf("one %s error gives %s", finding.Category, got)
		}
	})
}

func TestScoreOfTheManualsExample(t *testing.T) {
	findings := append(slices.Repeat([]Finding{{Category: CategoryDocs, Severity: Warning, Kind: KindTool}}, 18),
		Finding{Category: CategoryDocs, Severity: Info, Kind: KindServer})
	score := newScore(findings, 39)
	if score.Value != 67.5 || score.Grade != "D" || !slices.Contains(score.Parts, ScorePart{CategoryDocs, 67.5}) || len(score.Parts) != len(categories) {
		t.Errorf("got %+v", score)
	}
}

func TestGrades(t *testing.T) {
	for value, want := range map[float64]string{100: "A+", 97: "A+", 96.99: "A", 90: "A", 89.99: "B", 80: "B", 71.42: "C", 60: "D", 59.99: "F"} {
		if got := grade(value); got != want {
			t.Errorf("grade(%v) = %s, want %s", value, got, want)
		}
	}
}
