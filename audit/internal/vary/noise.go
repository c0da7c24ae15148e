package vary

import (
	"slices"
	"strconv"
	"strings"

	"github.com/mcp-referee/mcp-referee/audit/internal/lists"
	"github.com/mcp-referee/mcp-referee/audit/text"
)

// maxCandidates bounds the lines of the base that one line of the head is held against. One that fits
// none of them stays new.
const maxCandidates = 100

func noisePlace(era string, line int) string {
	return era + "/observations/stdoutNoise/" + strconv.Itoa(line)
}

// opening is the first words of a line, which tell a statement that ends in a random sentence, such as a tip.
func opening(line string) string {
	const telling = 2
	words := strings.Fields(text.WithoutVaryingParts(line))
	return strings.Join(words[:min(len(words), telling)], " ")
}

func learnNoise(era string, own, again []string, note func(place, sample string)) {
	for i, j := range lists.Pair(own, again, func(line string) string { return line }, text.LogShape, outline, opening) {
		if own[i] != again[j] {
			note(noisePlace(era, i), again[j])
		}
	}
}

// noise gives the base's lines, with those of the head that the same statements might have printed.
func (a *alignment) noise(era string, base, head []string) []string {
	inBase, inHead := map[string]bool{}, lists.Set(head, text.LogShape)
	alike, opened := map[string][]int{}, map[string][]int{}
	// missed is set for a line of the base that the head has printed in no form yet.
	missed := make([]bool, len(base))
	for i, line := range base {
		shape := text.LogShape(line)
		inBase[shape], missed[i] = true, !inHead[shape]
		if key := outline(line); len(alike[key]) < maxCandidates {
			alike[key] = append(alike[key], i)
		}
		if key := opening(line); missed[i] && len(opened[key]) < maxCandidates {
			opened[key] = append(opened[key], i)
		}
	}
	aligned := slices.Clone(base)
	for _, line := range head {
		if inBase[text.LogShape(line)] {
			continue
		}
		samples := func(i int) []string { return append([]string{base[i]}, a.varies[noisePlace(era, i)]...) }
		candidates := alike[outline(line)]
		// A statement in a loop prints several lines of one length, of which either side may have kept more.
		repeats := func(i int) bool {
			return !slices.ContainsFunc(samples(i), func(sample string) bool { return len(sample) != len(line) })
		}
		reworded := func(i int) bool {
			return slices.ContainsFunc(samples(i), func(sample string) bool { return outline(sample) != outline(base[i]) })
		}
		sameOpening := slices.DeleteFunc(slices.Clone(opened[opening(line)]), func(i int) bool { return !missed[i] })
		if n := slices.IndexFunc(candidates, func(i int) bool { return missed[i] && fits(samples(i), line, true) }); n >= 0 {
			aligned[candidates[n]], missed[candidates[n]], a.changed = line, false, true
		} else if slices.ContainsFunc(candidates, func(i int) bool { return repeats(i) && fits(samples(i), line, false) }) {
			aligned, a.changed = append(aligned, line), true
		} else if n := slices.IndexFunc(sameOpening, reworded); n >= 0 {
			aligned[sameOpening[n]], missed[sameOpening[n]], a.changed = line, false, true
		} else if n := slices.IndexFunc(candidates, func(i int) bool { return missed[i] || repeats(i) }); n >= 0 || len(sameOpening) > 0 {
			// It would block, so the base gets every chance to show that it varies.
			a.doubts = append(a.doubts, Doubt{Digest: text.Digest(era + line), Timely: true, Unsteady: len(sameOpening) > 0 || len(samples(candidates[n])) > 1})
		}
	}
	return aligned
}
