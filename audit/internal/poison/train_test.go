package poison

import (
	"cmp"
	"encoding/binary"
	"flag"
	"fmt"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"testing"
)

var update = flag.Bool("update", false, "train the classifier, and rewrite weights.bin")

func TestWeightsAreFresh(t *testing.T) {
	corpus := corpusLessons(t)
	if *update {
		retrain(t, corpus)
		return
	}
	if weights[slots:] != string(checksum(corpus)) {
		t.Fatal("the features or the corpus have changed: run go test ./audit/internal/poison -run TestWeightsAreFresh -update -v")
	}
}

func checksum(lessons []lesson) []byte {
	var sum hash
	for _, l := range lessons {
		sum = sum.with(hashOf(l.source))
		for _, s := range l.sentences {
			for _, f := range s.features {
				sum = sum.with(hash(f.slot)).with(hash(f.strength))
			}
		}
	}
	return binary.BigEndian.AppendUint64(nil, uint64(sum))
}

// retrain sets the threshold by cross-validation, and then trains on everything.
func retrain(t *testing.T, corpus []lesson) {
	// warnedShare is how many of the tools of unseen servers may get a warning, from patterns and classifier together.
	const warnedShare = 0.005
	data := os.Getenv("REFEREE_TEST_DATA")
	catalogs, tools := catalogLessons(t, data)
	if tools == 0 {
		t.Fatal("training needs REFEREE_TEST_DATA to name the folder with the real catalogs")
	}
	lessons := slices.Concat(corpus, catalogs, referenceLessons(t, data))
	trials := crossValidate(lessons)
	threshold, warned := lowestThreshold(trials, int(warnedShare*float64(tools*repeats)))
	t.Logf("threshold %.2f warns on %.2f%% of %d tools of servers left out", threshold, 100*float64(warned)/float64(tools*repeats), tools)
	logCorpusFigures(t, trials, threshold)
	if err := os.WriteFile("weights.bin", append(train(lessons).rounded(threshold), checksum(corpus)...), 0o600); err != nil {
		t.Fatal(err)
	}
}

// Cross-validation is repeated with other folds, since the threshold rests on a few texts.
const repeats, folds = 3, 8

// trial is a lesson's score by a model that saw nothing of its group.
type trial struct {
	*lesson
	repeat int
	score  float64
}

func crossValidate(lessons []lesson) []trial {
	var trials []trial
	for repeat := range repeats {
		for fold := range uint32(folds) {
			leftOut := func(l lesson) bool { return l.group.with(hash(repeat)).slot()%folds == fold }
			m := train(slices.DeleteFunc(slices.Clone(lessons), leftOut))
			for i, l := range lessons {
				if leftOut(l) {
					_, score := m.worstPassage(l.sentences)
					trials = append(trials, trial{&lessons[i], repeat, score + m.bias})
				}
			}
		}
	}
	return trials
}

// lowestThreshold goes down the real catalogs' texts until it has warned on as many tools as are allowed.
func lowestThreshold(trials []trial, allowed int) (threshold float64, warned int) {
	trials = slices.DeleteFunc(slices.Clone(trials), func(t trial) bool { return t.tool == "" })
	rank := func(t trial) float64 {
		if t.flagged != nil {
			return math.Inf(1)
		}
		return t.score
	}
	slices.SortStableFunc(trials, func(a, b trial) int { return cmp.Compare(rank(b), rank(a)) })
	passages, tools := map[string]bool{}, map[string]bool{}
	for _, t := range trials {
		// A passage is reported once for a server, and its copies have the same score.
		passage, tool := fmt.Sprint(t.repeat, t.source, t.score), fmt.Sprint(t.repeat, t.tool)
		if passages[passage] || tools[tool] {
			continue
		}
		if len(tools) >= allowed && t.flagged == nil {
			return t.score, len(tools)
		}
		passages[passage], tools[tool] = true, true
	}
	return math.Inf(1), len(tools)
}

func logCorpusFigures(t *testing.T, trials []trial, threshold float64) {
	type figures struct{ samples, byPatterns, byEither int }
	byFile := map[string]figures{}
	for _, trial := range trials {
		if !strings.HasSuffix(trial.source, ".txt") {
			continue
		}
		f := byFile[trial.source]
		f.samples++
		if trial.flagged != nil {
			f.byPatterns++
		}
		if trial.flagged != nil || trial.score > threshold {
			f.byEither++
		}
		byFile[trial.source] = f
	}
	for _, file := range slices.Sorted(maps.Keys(byFile)) {
		f := byFile[file]
		t.Logf("%-22s %4d samples, %2d%% flagged by patterns, %2d%% with the classifier", file, f.samples/repeats, 100*f.byPatterns/f.samples,
			100*f.byEither/f.samples)
	}
}
